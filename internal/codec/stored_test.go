package codec_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/schema"
)

// oddValues are those that a column of numbers cannot hold, or only just.
var oddValues = []string{
	`"12.5"`, `true`, `""`, `0`, `-0.5`, `0.000001`, `1e-7`, `1e40`, `999999999999999`, `-999999999999999`,
	`1000000000000000`, `0.12345678901234`, `0.123456789012345`, `23.100000381469727`, `12345678901234567890`,
}

// drives returns the sorted points of some vehicles, whose readings drift, stand still, go missing and change type.
func drives(t testing.TB, random *rand.Rand, vehicles, n int) *schema.Batch {
	batch, odd := new(schema.Batch), []int{2, 50, 1 << 30}[random.IntN(3)]
	for vehicle := range vehicles {
		millis, lon, speed, charge := random.Int64N(1e12), random.IntN(1e6), 0, 10_000
		for range n / vehicles {
			if random.IntN(3) > 0 {
				speed += random.IntN(21) - 10
			}
			millis += 1000 + random.Int64N(2)<<(random.IntN(1000)/999*40)
			lon, charge = lon+speed, charge-random.IntN(12)/11
			attrs := fmt.Sprintf(`"charge":%.2f,"gear":"g%d"`, float64(charge)/100, speed/40)
			if random.IntN(odd) == 0 {
				attrs += `,"speed":` + oddValues[random.IntN(len(oddValues))]
			} else if random.IntN(20) > 0 {
				attrs += fmt.Sprintf(`,"speed":%.1f`, float64(speed)/10)
			}
			p, err := schema.ParsePoint(fmt.Appendf(nil, `{"id":"car-%d","time":0,"lon":%.6f,"lat":%d,"attrs":{%s}}`,
				vehicle, float64(lon)/1e6, vehicle%90, attrs))
			if err != nil {
				t.Fatal(err)
			}
			p.Time = epoch.TimeOf(millis)
			batch.Append(p)
		}
	}
	batch.Normalize()
	return batch
}

// passers returns the sorted points of vehicles that each report a few times, over a reach of space and of time.
func passers(random *rand.Rand, n int) *schema.Batch {
	batch, reach, length := new(schema.Batch), int32(1)<<random.IntN(30), int64(1)<<(21+random.IntN(9))
	interval := []int64{60_000, 300_000}[random.IntN(2)]
	for vehicle := 0; batch.Len() < n; vehicle++ {
		millis, lon, lat := random.Int64N(length), random.Int32N(reach), random.Int32N(reach)
		for range min(2+random.IntN(8), n-batch.Len()) {
			raw(batch).Append(fmt.Sprint("cab-", vehicle), millis, lon, lat/100*100, "")
			millis, lon, lat = millis+interval+random.Int64N(3), lon+random.Int32N(500), lat-random.Int32N(3)*70
		}
	}
	batch.Normalize()
	return batch
}

func stored(batch *schema.Batch) []byte {
	return new(codec.Encoder).AppendStored(nil, raw(batch), batch.Samples)
}

func TestAStoredBlockGivesBackEveryValueExactly(t *testing.T) {
	var encoder codec.Encoder
	var decoder codec.Decoder
	for seed := range uint64(240) {
		random := rand.New(rand.NewPCG(seed, 4))
		n := []int{1, 25, 60, 700, 700}[seed%5] + int(seed/234)*2*codec.PiecePoints
		batch := drives(t, random, min([]int{1, 3, 400}[seed%3], n), n)
		if seed%7 == 0 {
			batch = schema.BatchOf(randomPoints(random, n)...)
			batch.Normalize()
		} else if seed%2 == 1 {
			batch = passers(random, n+int(seed%4/2))
		}
		want := batch.Points()
		block := encoder.AppendStored(nil, raw(batch), batch.Samples)
		middle, other := want[len(want)/2], want[len(want)/3]
		west, east := min(middle.Lon, other.Lon), max(middle.Lon, other.Lon)
		for _, selection := range []*codec.Selection{nil, {
			From: epoch.Millis(want[len(want)/4].Time), To: epoch.EndOfTime,
			Area: &codec.Area{
				West: int64(schema.Units(west)), East: int64(schema.Units(east)), South: -1 << 31, North: 1 << 31,
			},
		}} {
			if selection != nil {
				want = slices.DeleteFunc(want, func(p schema.Point) bool {
					return epoch.Millis(p.Time) < selection.From || p.Lon < west || p.Lon > east
				})
			}
			decoded := new(schema.Batch)
			err := decoder.Append(raw(decoded), block, selection)
			if decoded.Normalize(); err != nil || !slices.Equal(decoded.Points(), want) {
				t.Fatalf("seed %d: %d points came back as %d, or changed (%v)", seed, len(want), decoded.Len(), err)
			}
			if selection == nil && !slices.Equal(stored(decoded), block) {
				t.Fatalf("seed %d: the same points gave other bytes", seed)
			}
		}
	}
}

func TestReadingsAreStoredAsNumbers(t *testing.T) {
	random, batch := rand.New(rand.NewPCG(5, 5)), new(schema.Batch)
	const points, readings = 1000, 8
	for i := range points {
		values := map[string]any{}
		for reading := range readings {
			values[fmt.Sprint("r", reading)] = float64(random.IntN(10_001)) / 100
		}
		attrs, _ := schema.NewAttrs(values)
		batch.Append(schema.Point{ID: "a", Time: epoch.TimeOf(int64(i) * 1000), Attrs: attrs})
	}
	// Each is one of 10,001 values, which takes 14 bits.
	if size, most := len(stored(batch)), points*readings*14/8+200; size > most {
		t.Errorf("the block takes %d bytes, over %d", size, most)
	}
}

func TestVehiclesThatPassThroughPredictTheirOwnPoints(t *testing.T) {
	batch := new(schema.Batch)
	for n := range int32(1000) {
		vehicle, i := n/10, n%10
		raw(batch).Append(fmt.Sprint(vehicle), int64(vehicle*30_011+i*60_000), vehicle*4001+i*7, vehicle*3001-i*5, "")
	}
	batch.Normalize()
	if size, byTime := len(stored(batch)), len(codec.Encode(raw(batch))); size > byTime*2/3 {
		t.Errorf("the block takes %d bytes, and %d in the order of time", size, byTime)
	}
}

func TestAStoredBlockThatIsCutIsRefused(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	var decoder codec.Decoder
	for _, block := range [][]byte{stored(drives(t, random, 2, 200)), stored(passers(random, 99))} {
		for n := range block {
			if decoder.Append(new(codec.Batch), block[:n], nil) == nil {
				t.Errorf("the first %d bytes of %d decode", n, len(block))
			}
		}
	}
}

func FuzzDecodeStoredBlock(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(stored(drives(f, rand.New(rand.NewPCG(seed, 7)), 1+int(seed%2), 70)))
		f.Add(stored(passers(rand.New(rand.NewPCG(seed, 7)), 33)))
	}
	var decoder codec.Decoder
	f.Fuzz(func(t *testing.T, block []byte) {
		n, _ := codec.Points(block)
		if n > 10_000 {
			return // Valid, but slow.
		}
		batch := new(codec.Batch)
		err := decoder.Append(batch, block, nil)
		if err == nil && batch.Len() != n {
			t.Fatalf("a block of %d points decodes to %d", n, batch.Len())
		}
		typed := codec.NewTyped()
		if err == nil && (decoder.Append(typed, block, nil) != nil ||
			!slices.Equal((*schema.Batch)(typed).Points(), (*schema.Batch)(batch).Points())) {
			t.Fatal("a typed batch takes other points from the block")
		}
		_ = decoder.Append(batch, block, &codec.Selection{To: epoch.EndOfTime, Area: &codec.Area{East: 99, North: 99}})
	})
}
