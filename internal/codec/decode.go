package codec

import (
	"fmt"
	"math"
	"slices"

	"github.com/odograph/odograph/internal/binread"
)

// Points returns how many points a block holds, without decoding it.
func Points(block []byte) (int, error) {
	r := reader{Reader: binread.Reader{Data: block}}
	return r.header()
}

// InWireCodec says whether a block is in the codec of the wire, which stores of format 1 hold.
func InWireCodec(block []byte) bool { return len(block) > 0 && block[0] == codecWire }

func (r *reader) header() (int, error) {
	r.codec = r.Byte()
	if !r.Failed && r.codec != codecWire && r.codec != codecStored {
		return 0, fmt.Errorf("block has codec %d, which this version does not know", r.codec)
	}
	points := r.Uvarint()
	if points > MaxPoints {
		return 0, fmt.Errorf("block has more than %d points", MaxPoints)
	}
	if r.Failed {
		return 0, ErrDamaged
	}
	return int(points), nil
}

// Decoder reads blocks, and keeps its working memory from one to the next.
// The zero value is ready for use.
type Decoder struct {
	selection *Selection
	columns   struct{ times, lons, lats, ids, attrs columnReader }
	// left counts the points after the piece that the next five fields hold.
	left                          int
	times, lons, lats, ids, attrs []int64
	kept                          []int32
	idWords                       wordList
	sets                          attrSets
	idNumbers, attrNumbers        []uint32
	word                          []byte
	// idsAreNew says that the batch has none of the block's ids, and that the block has none twice.
	idsAreNew bool
}

// piecePoints is how many points are decoded at a time: a stored block, which stays in the processor's cache.
const piecePoints = 4096

// Marks in idNumbers and attrNumbers, which otherwise hold the batch's numbers.
const (
	unseen   = math.MaxUint32
	unwanted = math.MaxUint32 - 1
)

// Append adds to a batch the selected points of a block; all of them for a nil selection.
func (d *Decoder) Append(b *Batch, block []byte, selection *Selection) error {
	if some, err := d.Open(block, selection); !some {
		return err
	}
	return d.AppendOpened(b)
}

// Open is the larger half of Append, and needs no batch, so that goroutines that share one can do it
// side by side. It says whether any point may be selected.
func (d *Decoder) Open(block []byte, selection *Selection) (some bool, err error) {
	r := reader{Reader: binread.Reader{Data: block}}
	c := &d.columns
	n, err := r.header()
	if err != nil || n == 0 && len(r.Data) == 0 {
		return false, err
	}
	d.selection, d.left = selection, n
	c.times, c.lons, c.lats = r.openColumn(n), r.openColumn(n), r.openColumn(n)
	d.nextPlaces()
	if !r.Failed && len(d.kept) == 0 && d.left == 0 && n > 0 {
		return false, nil
	}
	c.ids, c.attrs = r.openColumn(n), r.openColumn(n)
	d.idWords.read(&r, n)
	if !r.Failed && selection.hasIDs() && !d.hasID(selection) {
		return false, nil
	}
	if d.sets.only = nil; selection != nil {
		d.sets.only = selection.Keys
	}
	d.sets.read(&r, n)
	if !r.Done() {
		return false, ErrDamaged
	}
	d.nextNumbers()
	d.idNumbers, d.attrNumbers = allUnseen(d.idNumbers, d.idWords.len()), allUnseen(d.attrNumbers, d.sets.count)
	return true, nil
}

// EachID visits the ids of a block, without decoding its points. The bytes are good until visit returns.
func (d *Decoder) EachID(block []byte, visit func(id []byte)) error {
	r := reader{Reader: binread.Reader{Data: block}}
	n, err := r.header()
	if err != nil || n == 0 {
		return err
	}
	for range pointColumns {
		r.openColumn(n)
	}
	if d.idWords.read(&r, n); r.Failed {
		return ErrDamaged
	}
	for id := range d.idWords.len() {
		d.word = d.idWords.appendWord(d.word[:0], id)
		visit(d.word)
	}
	return nil
}

func (d *Decoder) hasID(selection *Selection) bool {
	for id := range d.idWords.len() {
		if d.word = d.idWords.appendWord(d.word[:0], id); selection.keepsID(d.word) {
			return true
		}
	}
	return false
}

// AppendOpened adds to a batch the selected points of the block that Open has just accepted.
func (d *Decoder) AppendOpened(b *Batch) error {
	d.prepare(b)
	for {
		if err := d.appendPiece(b); err != nil || d.left == 0 {
			return err
		}
		d.nextPiece()
	}
}

// prepare makes room in a batch for the open block.
func (d *Decoder) prepare(b *Batch) {
	if more := len(d.kept) + d.left; more > cap(b.Samples)-len(b.Samples) {
		b.Samples = slices.Grow(b.Samples, max(more, len(b.Samples)))
	}
	if d.selection == nil || d.selection.ID == "" {
		b.ids.words = slices.Grow(b.ids.words, max(min(len(d.idNumbers), len(d.kept)+d.left)-len(b.ids.words), 0))
	}
	d.idsAreNew = len(b.ids.words) == 0 && d.idWords.rising()
	d.sets.giveTo(b.typed)
	if len(d.sets.parts) == 0 && len(d.attrNumbers) > 1 { // The selection's Keys have emptied every set.
		empty := d.internAttrs(b, 0, d.selection)
		for set := range d.attrNumbers {
			d.attrNumbers[set] = empty
		}
	}
	if d.selection == nil || len(d.kept) > 2*len(d.idNumbers) {
		// Nearly all will be needed, and taking them in order costs less than taking them as they come.
		for id := range d.idNumbers {
			d.idNumbers[id] = d.internID(b, id, d.selection)
		}
	}
}

func (d *Decoder) nextPiece() {
	d.nextPlaces()
	d.nextNumbers()
}

// nextPlaces lists the points of the next piece that pass, and decodes their times and positions.
// Each test spares the next column the points that failed it.
func (d *Decoder) nextPlaces() {
	n, c := min(d.left, piecePoints), &d.columns
	d.left, d.kept = d.left-n, slices.Grow(d.kept[:0], n)[:n]
	hasArea := d.selection != nil && d.selection.Area != nil
	if hasArea && d.left == 0 && c.lons.mode == risingDeltas {
		d.lastPlacesByLongitude(n)
		return
	}
	// Times that are not in order spare the other columns little. A rectangle is then the quicker test.
	timesLast := hasArea && d.selection.Area.Shape == nil && c.times.mode != risingDeltas
	if !timesLast {
		d.times = c.times.next(d.times, n)
	}
	from, to := 0, n
	if d.selection != nil && c.times.mode == risingDeltas {
		from, _ = slices.BinarySearch(d.times, d.selection.From)
		to, _ = slices.BinarySearch(d.times[from:], d.selection.To)
		to += from
	}
	d.lons = c.lons.part(d.lons, n, from, to)
	if hasArea {
		d.kept = d.selection.Area.withinLongitudes(d.kept, d.lons[:to], from)
	} else {
		d.kept = d.kept[:to-from]
		for i := range d.kept {
			d.kept[i] = int32(from + i)
		}
	}
	if d.selection != nil && c.times.mode != risingDeltas && !timesLast {
		d.kept = d.selection.keepInTime(d.kept, d.times)
	}
	d.lats = c.lats.pick(d.lats, n, d.kept)
	if hasArea {
		d.kept = d.selection.Area.keepInside(d.kept, d.lons, d.lats)
	}
	if timesLast {
		d.times = c.times.pick(d.times, n, d.kept)
		d.kept = d.selection.keepInTime(d.kept, d.times)
	}
}

// lastPlacesByLongitude is nextPlaces for a last piece whose points go from west to east.
func (d *Decoder) lastPlacesByLongitude(n int) {
	const stride = 4 * deltaGroup
	c, area, summed := &d.columns, d.selection.Area, 0
	d.lons = slices.Grow(d.lons[:0], n)[:n]
	for ; summed < n && (summed == 0 || d.lons[summed-1] <= area.East); summed = min(summed+stride, n) {
		c.lons.sumDeltas(d.lons[summed:min(summed+stride, n)])
	}
	from, _ := slices.BinarySearch(d.lons[:summed], area.West)
	d.kept = area.withinLongitudes(d.kept, d.lons[:summed], from)
	d.lats = c.lats.pick(d.lats, n, d.kept)
	d.kept = area.keepInside(d.kept, d.lons, d.lats)
	d.times = c.times.pick(d.times, n, d.kept)
	d.kept = d.selection.keepInTime(d.kept, d.times)
}

func (d *Decoder) nextNumbers() {
	n, c := len(d.times), &d.columns
	d.ids, d.attrs = c.ids.pick(d.ids, n, d.kept), c.attrs.pick(d.attrs, n, d.kept)
}

func (d *Decoder) appendPiece(b *Batch) error {
	for kept := d.kept; ; {
		copied := d.copyKnown(b.Samples[len(b.Samples):cap(b.Samples)], kept)
		b.Samples = b.Samples[:len(b.Samples)+copied]
		kept = kept[copied:]
		if len(kept) == 0 {
			return nil
		}
		i := kept[0]
		id, set, lon, lat := uint64(d.ids[i]), uint64(d.attrs[i]), d.lons[i], d.lats[i]
		if id >= uint64(len(d.idNumbers)) || set >= uint64(len(d.attrNumbers)) || !fitInt32(lon, lat) {
			return ErrDamaged
		}
		if !d.intern(b, int(id), int(set)) {
			kept = kept[1:]
		}
	}
}

// copyKnown copies points until one is damaged, or has an id or attributes with no number in the batch.
// It makes no call, so that its variables stay in registers.
func (d *Decoder) copyKnown(samples []Sample, kept []int32) int {
	n := len(d.times)
	times, lons, lats, ids, attrs := d.times, d.lons[:n], d.lats[:n], d.ids[:n], d.attrs[:n]
	idNumbers, attrNumbers := d.idNumbers, d.attrNumbers
	samples = samples[:len(kept)]
	for count, i := range kept {
		id, set, lon, lat := uint64(ids[i]), uint64(attrs[i]), lons[i], lats[i]
		if id >= uint64(len(idNumbers)) || set >= uint64(len(attrNumbers)) || !fitInt32(lon, lat) ||
			idNumbers[id]|attrNumbers[set] >= unwanted {
			return count
		}
		s := &samples[count]
		s.Time, s.Lon, s.Lat, s.ID, s.Attrs = times[i], int32(lon), int32(lat), idNumbers[id], attrNumbers[set]
	}
	return len(kept)
}

func fitInt32(lon, lat int64) bool { return lon == int64(int32(lon)) && lat == int64(int32(lat)) }

// intern gives an id and a set of attributes their numbers in the batch, and says whether both are wanted.
func (d *Decoder) intern(b *Batch, id, set int) bool {
	if d.idNumbers[id] == unseen {
		d.idNumbers[id] = d.internID(b, id, d.selection)
	}
	if d.idNumbers[id] == unwanted {
		return false
	}
	if d.attrNumbers[set] == unseen {
		d.attrNumbers[set] = d.internAttrs(b, set, d.selection)
	}
	return d.attrNumbers[set] != unwanted
}

func (d *Decoder) internID(b *Batch, id int, selection *Selection) uint32 {
	d.word = d.idWords.appendWord(d.word[:0], id)
	if selection.hasIDs() && !selection.keepsID(d.word) {
		return unwanted
	}
	if d.idsAreNew {
		return b.ids.addBytes(d.word)
	}
	return b.ids.internBytes(d.word)
}

func (d *Decoder) internAttrs(b *Batch, set int, selection *Selection) uint32 {
	d.word = d.sets.appendSet(d.word[:0], set)
	if selection != nil && selection.Attrs != nil {
		text := string(d.word)
		if b.typed != nil {
			text = b.typed.spell(text)
		}
		if !selection.Attrs(text) {
			return unwanted
		}
	}
	if b.typed != nil {
		return b.attrs.addBytes(d.word)
	}
	return b.attrs.internBytes(d.word)
}

func allUnseen(numbers []uint32, n int) []uint32 {
	numbers = slices.Grow(numbers[:0], n)[:n]
	for i := range numbers {
		numbers[i] = unseen
	}
	return numbers
}
