package kafka

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/odograph/odograph/schema"
)

const aPoint = `{"id":"a","time":1,"lon":2,"lat":3}`

func TestDecode(t *testing.T) {
	for value, want := range map[string]string{
		"":                                     "0",
		"[]":                                   "0",
		"P":                                    "1",
		"\ufeff [P,\nP]\n":                     "2",
		"P\r\n\r\nP\nP":                        "3",
		"{\n" + aPoint[1:]:                     "1",
		"hello":                                "record 1 is not JSON",
		"[P":                                   "the JSON array is not closed",
		"[P]P":                                 "the message goes on",
		"P]":                                   "the message goes on",
		"[P P]":                                "record 2 is not JSON",
		"[P,7]":                                "record 2: ",
		`P{"id":"a","time":1,"lon":2}`:         "record 2: lat: is missing",
		`{"id":"a","time":1,"lon":2,"lat":99}`: "record 1: lat: ",
	} {
		points, err := decode([]byte(strings.ReplaceAll(value, "P", aPoint)), schema.ParsePoint, time.Now())
		got := fmt.Sprint(len(points))
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("%q gave %q, want %q", value, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("[" + aPoint + "]"))
	f.Add([]byte(aPoint + "\n" + aPoint))
	f.Fuzz(func(t *testing.T, value []byte) {
		now := time.Unix(1e9, 0)
		points, _ := decode(value, schema.ParsePoint, now)
		for _, point := range points {
			if again, err := decode(point.AppendJSON(nil), schema.ParsePoint, now.Add(time.Second)); err != nil || again[0] != point.Rounded() {
				t.Errorf("%v came back as %v, %v", point, again, err)
			}
		}
	})
}

func TestTopicsNameTheirTenantAndDataset(t *testing.T) {
	config := Config{PointTopics: []string{"a", "b=taxi", "c=acme/bus"}, OrderTopics: []string{"d", "e=acme"}}
	const want = "[{a default default} {b default taxi} {c acme bus} {d default } {e acme }]"
	if got, err := config.withDefaults().sources(); err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestABadConfigNamesItsCause(t *testing.T) {
	for cause, config := range map[string]Config{
		"topic a: dataset":          {PointTopics: []string{"a=Taxi"}},
		"topic a: tenant":           {OrderTopics: []string{"a=acme/taxi"}},
		"named twice":               {PointTopics: []string{DefaultDeadLetterTopic}},
		"not the name of a topic":   {PointTopics: []string{"a b"}},
		"needs a user and a":        {SASL: "plain", User: "u"},
		`"gssapi" is not`:           {SASL: "gssapi", User: "u", Password: "p"},
		"holds no PEM":              {CAFile: "config.go"},
		"client certificate: open ": {CertFile: "absent.pem"},
	} {
		config.Brokers = []string{"127.0.0.1:9092"}
		if _, err := New(config, nil, time.Now, slog.Default(), nil); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
