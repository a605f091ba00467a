package codec_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/schema"
)

func TestATypedBatchHoldsTheSamePointsHoweverTheyCame(t *testing.T) {
	var encoder codec.Encoder
	var decoder codec.Decoder
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 8))
		text := drives(t, random, 1+int(seed%9), 200)
		points := slices.Concat(text.Points(), randomPoints(random, 50))
		for i, p := range points[:40] { // Twins that only their attributes can order.
			p.Attrs = points[i+100].Attrs
			points = append(points, p)
		}
		text = schema.BatchOf(points...)
		text.Normalize()

		// Each way brings some of the points, and many come twice.
		part := func(from, to int) []schema.Sample { return text.Samples[text.Len()*from/10 : text.Len()*to/10] }
		decoded := codec.NewTyped()
		for _, block := range [][]byte{
			encoder.AppendBrief(nil, raw(text), part(5, 8)), encoder.AppendStored(nil, raw(text), part(2, 6)),
		} {
			if err := decoder.Append(decoded, block, nil); err != nil {
				t.Fatal(err)
			}
		}
		sent, err := codec.DecodeTyped(encoder.Append(nil, raw(text), part(7, 10)))
		if err != nil {
			t.Fatal(err)
		}
		typed := (*schema.Batch)(codec.Typed(sent, raw(text.Head(text.Len()*3/10, 1<<30)), decoded))
		typed.Append(points[0])
		if typed.Normalize(); !slices.Equal(typed.Points(), text.Points()) {
			t.Fatalf("seed %d: %d points came back as %d, or changed", seed, text.Len(), typed.Len())
		}
		if !bytes.Equal(stored(typed), stored(text)) || !bytes.Equal(schema.EncodeBlock(typed), schema.EncodeBlock(text)) {
			t.Fatalf("seed %d: the same points gave other bytes", seed)
		}
		if err := typed.CheckText(); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
}

func TestNoBadSetHidesBehindAGoodOneThatIsLikeIt(t *testing.T) {
	long := `"a":1,"b":"` + strings.Repeat("x", schema.MaxAttrsBytes-len(`"a":1,"b":""`)) + `"`
	for _, sets := range [][2]string{
		{`"a":0.1234567`, `"a":0.0000001`}, {`"a":1`, `"a":1.0`}, {`"a":1`, `"a":-0`}, {`"a":1`, `"":1`},
		{`"a":"x"`, `"a":"\u0078"`}, {`"a":true`, `"a":null`}, {long, strings.Replace(long, ":1,", ":10,", 1)},
	} {
		batch := new(codec.Batch)
		for i, set := range sets {
			batch.Append("car", int64(i), 0, 0, set)
			typed, err := codec.DecodeTyped(codec.Encode(batch))
			if err != nil {
				t.Fatal(err)
			}
			if err := (*schema.Batch)(typed).CheckText(); (err != nil) != (i == 1) {
				t.Errorf("%.40s gives %v", set, err)
			}
		}
	}
}

func TestAValueThatSpellsSeveralAttributesIsRefused(t *testing.T) {
	batch := new(codec.Batch)
	batch.Append("car", 0, 0, 0, `"a":"12345"`)
	typed, err := codec.DecodeTyped(bytes.Replace(codec.Encode(batch), []byte(`"12345"`), []byte(`1,"b":2`), 1))
	if err != nil {
		t.Fatal(err)
	}
	if err := (*schema.Batch)(typed).CheckText(); !strings.Contains(fmt.Sprint(err), "one whole JSON value") {
		t.Errorf("%s gives %v", typed.AttrSet(0), err)
	}
}

// A typed batch must refuse whatever one of text does, and store exactly what it accepts.
func FuzzDecodeTyped(f *testing.F) {
	for seed := range uint64(4) {
		f.Add(schema.EncodeBlock(drives(f, rand.New(rand.NewPCG(seed, 9)), 2, 12)))
	}
	f.Fuzz(func(t *testing.T, block []byte) {
		if n, _ := codec.Points(block); n == 0 || n > 10_000 {
			return
		}
		decoded, err := codec.DecodeTyped(block)
		typed := (*schema.Batch)(decoded)
		if err != nil || typed.CheckText() != nil ||
			slices.ContainsFunc(typed.Samples, func(s schema.Sample) bool { return s.Time < 0 || s.Time >= 1<<48 }) {
			return
		}
		text, err := schema.DecodeBlock(block)
		if err != nil || text.CheckText() != nil {
			t.Fatalf("as text it is refused: %v, %v", err, text.CheckText())
		}
		typed.Normalize()
		again := new(schema.Batch)
		err = new(codec.Decoder).Append(raw(again), stored(typed), nil)
		again.Normalize()
		if text.Normalize(); err != nil || !slices.Equal(again.Points(), text.Points()) {
			t.Fatalf("the points changed on their way through the store (%v)", err)
		}
	})
}
