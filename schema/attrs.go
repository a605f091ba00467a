package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/decimal"
	"github.com/odograph/odograph/internal/rawjson"
)

// Bounds on one point's attributes. AIS, the widest public feed we know, has 17.
const (
	MaxAttrs      = 256
	MaxAttrsBytes = codec.MaxWordBytes
)

// Value is one attribute's value, held as its canonical JSON.
type Value struct{ json string }

// StringValue returns a text value.
func StringValue(s string) Value { return Value{string(rawjson.AppendString(nil, s))} }

// BoolValue returns true or false.
func BoolValue(b bool) Value { return Value{strconv.FormatBool(b)} }

// NumberValue returns the number that a decimal text spells, with every digit kept.
func NumberValue(text string) (Value, error) {
	form, err := decimal.Canonical(text)
	return Value{form}, err
}

// ParseValue reads a JSON string, number or boolean.
func ParseValue(raw []byte) (Value, error) {
	switch text := string(raw); {
	case text == "true" || text == "false":
		return Value{text}, nil
	case strings.HasPrefix(text, `"`):
		s, err := rawjson.ParseString(raw)
		return StringValue(s), err
	case text == "null" || strings.HasPrefix(text, "{") || strings.HasPrefix(text, "["):
		return Value{}, errors.New("must be a string, a number or a boolean")
	default:
		return NumberValue(text)
	}
}

// JSON returns the value's canonical JSON.
func (v Value) JSON() string { return v.json }

// IsString says whether the value is text.
func (v Value) IsString() bool { return strings.HasPrefix(v.json, `"`) }

// String returns text without its quotes, and any other value as JSON spells it.
func (v Value) String() string {
	if v.IsString() {
		return rawjson.Unquote(v.json)
	}
	return v.json
}

// Any returns a string, a bool or a json.Number.
func (v Value) Any() any {
	switch {
	case v.IsString():
		return v.String()
	case v.json == "true" || v.json == "false":
		return v.json == "true"
	}
	return json.Number(v.json)
}

// Attr is one named value.
type Attr struct {
	Key   string
	Value Value
}

// Attrs is an immutable flat map of strings, numbers and booleans, held as canonical
// JSON so that == compares content. The zero value is empty.
type Attrs struct {
	// members is the JSON object without its braces.
	members string
}

// MakeAttrs builds attributes from pairs, which it sorts in place.
func MakeAttrs(pairs ...Attr) (Attrs, error) {
	if len(pairs) > MaxAttrs {
		return Attrs{}, fieldErrorf("attrs", "has more than %d keys", MaxAttrs)
	}
	slices.SortFunc(pairs, func(a, b Attr) int { return strings.Compare(a.Key, b.Key) })
	members := make([]byte, 0, 128)
	for i, pair := range pairs {
		if err := CheckID("attrs key", pair.Key); err != nil {
			return Attrs{}, err
		}
		if pair.Value.json == "" || !utf8.ValidString(pair.Value.json) {
			return Attrs{}, fieldErrorf("attrs."+pair.Key, "has no value, or one that is not UTF-8")
		}
		if i > 0 {
			if pair.Key == pairs[i-1].Key {
				return Attrs{}, fieldErrorf("attrs."+pair.Key, "is given twice")
			}
			members = append(members, ',')
		}
		members = append(append(rawjson.AppendString(members, pair.Key), ':'), pair.Value.json...)
	}
	if len(members) > MaxAttrsBytes {
		return Attrs{}, fieldErrorf("attrs", "takes more than %d bytes as JSON", MaxAttrsBytes)
	}
	return Attrs{string(members)}, nil
}

// NewAttrs builds attributes from Go strings, numbers and booleans.
func NewAttrs(values map[string]any) (Attrs, error) {
	raw, err := json.Marshal(values)
	if err != nil {
		return Attrs{}, &FieldError{Field: "attrs", Err: err}
	}
	return ParseAttrs(raw)
}

// ParseAttrs reads a flat JSON object. A null value stands for an absent key.
func ParseAttrs(raw []byte) (Attrs, error) {
	if !json.Valid(raw) {
		return Attrs{}, fieldErrorf("attrs", "is not JSON")
	}
	return parseValidAttrs(bytes.TrimSpace(raw))
}

func parseValidAttrs(raw []byte) (Attrs, error) {
	if isNull(raw) {
		return Attrs{}, nil
	}
	var pairs []Attr
	err := eachMember("attrs", raw, func(key string, raw []byte) error {
		if isNull(raw) {
			return nil
		}
		value, err := ParseValue(raw)
		if err != nil {
			return &FieldError{Field: fmt.Sprintf("attrs.%.60s", key), Err: err}
		}
		pairs = append(pairs, Attr{Key: key, Value: value})
		return nil
	})
	if err != nil {
		return Attrs{}, err
	}
	return MakeAttrs(pairs...)
}

// plainlyCanonical says that some members are canonical, and of the usual kind: short numbers, booleans, and ASCII
// text without escapes. It takes a tenth of the time of parsing them. Only parsing can say that they are not.
func plainlyCanonical(members string) bool {
	if len(members) > MaxAttrsBytes {
		return false
	}
	for count, previous := 0, ""; count < MaxAttrs; count++ {
		key, rest, ok := cutPlainString(members)
		if !ok || key <= previous || len(key) > MaxIDBytes || !strings.HasPrefix(rest, ":") {
			return false
		}
		value := rest[1:]
		if _, rest, ok = cutPlainString(value); !ok {
			if end := strings.IndexByte(value, ','); end >= 0 {
				value, rest = value[:end], value[end:]
			}
			number, isNumber := decimal.ParseScaled(value)
			if (!isNumber || number.Decimals > decimal.PlainDecimals) && value != "true" && value != "false" {
				return false
			}
		}
		if !strings.HasPrefix(rest, ",") {
			return rest == ""
		}
		members, previous = rest[1:], key
	}
	return false
}

// cutPlainString takes a quoted string of printable ASCII off the start of a text.
func cutPlainString(text string) (inside, rest string, ok bool) {
	if !strings.HasPrefix(text, `"`) {
		return "", "", false
	}
	for i := 1; i < len(text) && text[i] >= ' ' && text[i] <= '~' && text[i] != '\\'; i++ {
		if text[i] == '"' {
			return text[1:i], text[i+1:], true
		}
	}
	return "", "", false
}

// IsZero says whether there are no attributes.
func (a Attrs) IsZero() bool { return a.members == "" }

// Size is the length of the canonical JSON, without its braces.
func (a Attrs) Size() int { return len(a.members) }

// All yields the attributes in key order.
func (a Attrs) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for rest := a.members; rest != ""; {
			var key, value string
			key, value, rest = rawjson.CutMember(rest)
			if !yield(rawjson.Unquote(key), Value{value}) {
				return
			}
		}
	}
}

// Get returns the value under a key.
func (a Attrs) Get(key string) (Value, bool) {
	value, found := rawjson.Lookup(a.members, key)
	return Value{value}, found
}

// Map returns the attributes as strings, bools and json.Numbers.
func (a Attrs) Map() map[string]any {
	values := map[string]any{}
	for key, value := range a.All() {
		values[key] = value.Any()
	}
	return values
}

// String returns the canonical JSON object.
func (a Attrs) String() string { return "{" + a.members + "}" }

// MarshalJSON implements json.Marshaler.
func (a Attrs) MarshalJSON() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalJSON implements json.Unmarshaler.
func (a *Attrs) UnmarshalJSON(raw []byte) (err error) {
	*a, err = ParseAttrs(raw)
	return err
}
