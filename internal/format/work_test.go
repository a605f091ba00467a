package format

import (
	"slices"
	"testing"
)

func FuzzWorkRows(f *testing.F) {
	rows := []WorkRow{{TrackIndex, "a", ""}, {GeoIndex, "b", "\x00"}, {GeoIndex, "b", ""}, {GeoIndex, "cd", "\x0c"}}
	const spelled = "t\x01aG\x01b\x00g\x01bG\x02cd\x0c"
	if got, err := ParseWorkRows([]byte(spelled)); err != nil || !slices.Equal(got, rows) {
		f.Fatalf("%q gives %q, %v", spelled, got, err)
	}
	f.Add([]byte(spelled))
	f.Fuzz(func(t *testing.T, value []byte) {
		rows, _ := ParseWorkRows(value)
		var written []byte
		for _, row := range rows {
			written = AppendWorkRow(written, row)
		}
		if again, err := ParseWorkRows(written); err != nil || !slices.Equal(again, rows) {
			t.Errorf("%q came back as %q, %v", rows, again, err)
		}
	})
}
