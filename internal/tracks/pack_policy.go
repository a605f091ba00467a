package tracks

import (
	"hash/crc32"
	"time"

	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/format"
)

const (
	// A growing row's loose blocks are merged once there are looseBlocks of them, and the
	// interim blocks of one slice and subcell once there are interimBlocks. A point is
	// thus rewritten a few times at most, and a slice never holds many cells.
	looseBlocks   = 4
	interimBlocks = 8
	// A row of more points than this may have been packed in pieces, each of which left a block in the same place.
	mergedAtOnce = 12 * blockPoints
	// settleGrace is how long after its bucket's end a row still expects points.
	settleGrace = 2 * time.Minute
	// settleSpreadMinutes keeps the rows of one bucket from all coming due together.
	settleSpreadMinutes = 10
)

// packing is what to do with a row.
type packing struct {
	merge []block
	kind  format.BlockKind
	// settleLater asks for the row to be put on the work list again, to be packed whole.
	settleLater bool
}

// choosePacking decides from a row's labels alone. closed says that its time has passed,
// and settle that it is to be packed whole in any case.
func choosePacking(blocks []block, closed, settle bool) packing {
	type place struct{ slice, subcell byte }
	var loose []block
	interim, settled := map[place][]block{}, map[place]int{}
	points, loosePoints, hasInterim, overlapping := 0, 0, false, false
	for _, b := range blocks {
		points += b.Points
		at := place{b.Slice, b.Subcell}
		switch b.Kind {
		case format.Loose:
			loose, loosePoints = append(loose, b), loosePoints+b.Points
		case format.Interim:
			if hasInterim = true; b.Points < blockPoints/2 {
				interim[at] = append(interim[at], b)
			}
		default:
			// Two packers at once can each leave a settled copy of the same points.
			if b.Points < blockPoints {
				settled[at]++
				overlapping = overlapping || settled[at] > 1
			}
		}
	}
	if len(blocks) <= 1 || len(loose) == 0 && !hasInterim && (!overlapping || points > mergedAtOnce) {
		return packing{}
	}
	// A trickle of late points must not have a large row rewritten for each.
	if settle || closed && (points <= blockPoints || 4*loosePoints >= points) {
		return packing{merge: blocks, kind: format.Settled}
	}
	// An open row with an interim block was put on the list when that was written.
	p := packing{kind: format.Interim, settleLater: closed || !hasInterim}
	if len(loose) >= looseBlocks {
		p.merge = loose
	}
	for _, group := range interim {
		if len(group) >= interimBlocks {
			p.merge = append(p.merge, group...)
		}
	}
	return p
}

// settleTime returns the whole minute at which a row is to be packed whole.
func settleTime(key []byte, bucket epoch.Interval, now time.Time) int64 {
	const minute = 60_000
	earliest := max(bucket.To, now.UnixMilli()) + settleGrace.Milliseconds()
	return (earliest/minute + 1 + int64(crc32.ChecksumIEEE(key)>>8%settleSpreadMinutes)) * minute
}
