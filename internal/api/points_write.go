package api

import (
	"cmp"
	"context"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/loaders"
	"github.com/odograph/odograph/schema"
)

const (
	// writeBytesPerPoint is about what a point costs while it is decoded, sorted and cut into rows.
	writeBytesPerPoint = 128
	// wholeBytes bounds the attributes that a write holds at once. A CSV names each attribute once and a stored point
	// names it again, so a body can stand for far more than its own size.
	wholeBytes = 16 << 20
	// partBytes of attributes are stored at a time from a larger body, which stays in memory meanwhile.
	partBytes = 2 << 20
	// attrsOverhead is how many times their size attributes take until they are stored.
	attrsOverhead = 3
)

func (r pointRoutes) write(c *Call) error {
	if err := schema.CheckName("dataset", c.DatasetName()); err != nil {
		return err
	}
	history, err := c.Choice("history", "false", "true")
	if err != nil {
		return err
	}
	write := r.tracks.Write
	if history == "true" {
		write = r.tracks.WriteHistory
	}
	batch, whole, err := c.readPoints(codec.DecodeTyped)
	if err != nil {
		return err
	}
	itself := func(ds catalog.Dataset) (catalog.Dataset, error) { return ds, nil }
	return r.store(c, batch, whole, pointRecords(), itself, write)
}

// store writes what readPoints has returned for a body of records. into gives the part of the dataset that takes them.
func (r pointRoutes) store(
	c *Call, batch *schema.Batch, whole bool, records RecordFormat[schema.Point],
	into func(catalog.Dataset) (catalog.Dataset, error),
	write func(context.Context, catalog.Dataset, *schema.Batch) error,
) error {
	sent := batch.Len()
	err := r.catalog.WithDataset(c.Ctx, c.Tenant, c.DatasetName(), true, func(ds catalog.Dataset) error {
		var bad BadRecords
		for i, sample := range batch.Samples {
			if sample.Time < ds.Floor {
				bad.Add(i, 0, tracks.CheckFloor(ds, sample.Time))
			}
		}
		if err := bad.Err(); err != nil {
			return err
		}
		ds, err := into(ds)
		if err != nil {
			return err
		}
		store := func(part *schema.Batch) error { return write(c.Ctx, ds, part) }
		if whole {
			return store(batch)
		}
		return c.eachPart(records, store)
	})
	if err != nil {
		return err
	}
	return c.Accepted(sent)
}

// ReadPoints reads and checks a body of points that is small enough to hold at once.
func (c *Call) ReadPoints() (*schema.Batch, error) {
	batch, whole, err := c.readPoints(codec.Decode)
	if err == nil && !whole {
		return nil, fault.New(fault.TooLarge, "body: has more than %d bytes of attributes; send it in parts", wholeBytes)
	}
	return batch, err
}

// readPoints reads and checks a body of points in any of its formats. Unless whole is true, the batch lacks
// all attributes, and the points must be stored through eachPart.
func (c *Call) readPoints(decode blockDecoder) (batch *schema.Batch, whole bool, err error) {
	if c.MediaType() == schema.BlockMediaType {
		batch, err = c.readBlock(decode)
		return batch, true, err
	}
	return c.readRecordsAsPoints(pointRecords())
}

func (c *Call) readRecordsAsPoints(records RecordFormat[schema.Point]) (batch *schema.Batch, whole bool, err error) {
	kept := new(pointPart)
	whole = true
	_, err = ReadRecords(c, records, func(p schema.Point) error {
		if err := p.Check(c.Now); err != nil {
			return err
		}
		if whole && kept.attrsBytes >= wholeBytes {
			kept, whole = kept.withoutAttrs(), false
		}
		if !whole {
			p.Attrs = schema.Attrs{}
		}
		kept.add(p)
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	beyondBody := max(kept.attrsBytes*attrsOverhead-len(c.body)*parsedOverhead, 0)
	return &kept.batch, whole, c.Reserve(kept.batch.Len()*writeBytesPerPoint/2 + beyondBody)
}

// eachPart parses a body that readPoints has checked, and stores it a part at a time.
func (c *Call) eachPart(records RecordFormat[schema.Point], store func(*schema.Batch) error) error {
	part := new(pointPart)
	var failure error
	_, err := ReadRecords(c, records, func(p schema.Point) error {
		if failure == nil && part.attrsBytes >= partBytes {
			failure = store(&part.batch)
			part = new(pointPart)
		}
		if failure == nil {
			part.add(p)
		}
		return nil
	})
	if err := cmp.Or(failure, err); err != nil {
		return err
	}
	return store(&part.batch)
}

func pointRecords() RecordFormat[schema.Point] {
	return RecordFormat[schema.Point]{
		Max: schema.MaxBlockPoints, ParseJSON: schema.ParsePoint, ReadCSV: loaders.ReadPointsCSV,
	}
}

// pointPart is a batch that counts the bytes of its distinct attributes.
type pointPart struct {
	batch      schema.Batch
	attrsBytes int
}

func (p *pointPart) add(point schema.Point) {
	before := p.batch.Size()
	p.batch.Append(point)
	p.attrsBytes += min(p.batch.Size()-before, point.Attrs.Size())
}

// withoutAttrs keeps the count of bytes, so that the memory stays reserved for storing the parts.
func (p *pointPart) withoutAttrs() *pointPart {
	bare := &pointPart{attrsBytes: p.attrsBytes}
	for point := range p.batch.All() {
		point.Attrs = schema.Attrs{}
		bare.batch.Append(point)
	}
	return bare
}

type blockDecoder func(block []byte) (*codec.Batch, error)

func (c *Call) readBlock(decode blockDecoder) (*schema.Batch, error) {
	body, err := c.Body(MaxBodyBytes)
	if err != nil {
		return nil, err
	}
	points, err := codec.Points(body)
	if err != nil {
		return nil, fault.New(fault.Invalid, "body: %w", err)
	}
	if err := c.Reserve(points * writeBytesPerPoint); err != nil {
		return nil, err
	}
	decoded, err := decode(body)
	batch := (*schema.Batch)(decoded)
	if err == nil {
		err = batch.CheckText()
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "body: %w", err)
	}
	var bad BadRecords
	latest := c.Now.Add(schema.MaxClockLead).UnixMilli()
	for i, s := range batch.Samples {
		onGlobe := schema.CheckPosition(schema.Degrees(s.Lon), schema.Degrees(s.Lat)) == nil
		if s.Time < 0 || s.Time > latest || !onGlobe {
			p := batch.Point(s)
			bad.Add(i, 0, cmp.Or(p.Check(c.Now), fault.New(fault.Invalid, "time: is out of range")))
		}
	}
	if err := bad.Err(); err != nil {
		return nil, err
	}
	return batch, c.Reserve(batch.Size() - points*writeBytesPerPoint)
}
