package codec

import (
	"fmt"
	"sync"
)

var decoders = sync.Pool{New: func() any { return new(Decoder) }}

// Decode returns all the points of a block from the wire, in its order. It checks the block's structure,
// but not the text of its ids and attributes.
func Decode(block []byte) (*Batch, error) { return decodeInto(new(Batch), block) }

// DecodeTyped is Decode into a typed batch.
func DecodeTyped(block []byte) (*Batch, error) { return decodeInto(NewTyped(), block) }

func decodeInto(b *Batch, block []byte) (*Batch, error) {
	if len(block) > 0 && block[0] != codecWire {
		return nil, fmt.Errorf("block has codec %d, which is not that of the wire", block[0])
	}
	decoder := decoders.Get().(*Decoder)
	defer decoders.Put(decoder)
	some, err := decoder.Open(block, nil)
	switch {
	case some && decoder.left >= 2*parallelPoints:
		err = decoder.fillInHalves(b)
	case some:
		err = decoder.AppendOpened(b)
	}
	if err != nil {
		return nil, err
	}
	return b, nil
}

// fillInHalves is AppendOpened for an empty batch and all of a long block.
func (d *Decoder) fillInHalves(b *Batch) error {
	d.prepare(b)
	for set := range d.attrNumbers {
		d.attrNumbers[set] = d.internAttrs(b, set, nil)
	}
	n := len(d.kept) + d.left
	b.Samples = b.Samples[:n]
	second := decoders.Get().(*Decoder)
	defer decoders.Put(second)
	second.selection, second.columns, second.left = nil, d.columns, d.left
	second.idNumbers = append(second.idNumbers[:0], d.idNumbers...)
	second.attrNumbers = append(second.attrNumbers[:0], d.attrNumbers...)
	middle := n / 2 / piecePoints * piecePoints
	var sound [2]bool
	inHalves(n, func(half, _, _ int) {
		if half == 0 {
			sound[0] = d.fill(b.Samples[:middle])
			return
		}
		for c := &second.columns; n-second.left < middle; second.left -= piecePoints {
			for _, column := range []*columnReader{&c.times, &c.lons, &c.lats, &c.ids, &c.attrs} {
				second.times = column.part(second.times, piecePoints, 0, 0)
			}
		}
		second.nextPiece()
		sound[1] = second.fill(b.Samples[middle:])
	})
	if !sound[0] || !sound[1] {
		return ErrDamaged
	}
	return nil
}

// fill decodes whole pieces, from the current one on, and says whether all were sound.
func (d *Decoder) fill(samples []Sample) bool {
	for d.copyKnown(samples, d.kept) == len(d.kept) {
		samples = samples[len(d.kept):]
		if len(samples) == 0 {
			return true
		}
		d.nextPiece()
	}
	return false
}
