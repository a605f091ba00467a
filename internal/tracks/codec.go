package tracks

import (
	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/geo"
	"github.com/odograph/odograph/schema"
)

// raw returns the same batch as the codec sees it.
func raw(batch *schema.Batch) *codec.Batch { return (*codec.Batch)(batch) }

// newTyped returns a batch for points that go from block to block.
func newTyped() *schema.Batch { return (*schema.Batch)(codec.NewTyped()) }

// areaOf returns a shape as the codec tests it. No shape gives no area.
func areaOf(shape geo.Shape) *codec.Area {
	if shape == nil {
		return nil
	}
	var all geo.Rect
	for i, bounds := range shape.Bounds() {
		if i == 0 {
			all = bounds
		}
		all = all.Union(bounds)
	}
	area := &codec.Area{West: all.West, South: all.South, East: all.East, North: all.North, Shape: shape}
	if box, isBox := shape.(geo.Box); isBox && len(box) == 1 {
		area.Shape = nil
	}
	return area
}
