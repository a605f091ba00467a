package schema

import (
	"bytes"
	"encoding/json"
	"iter"
)

// JSON is a valid JSON value that can be taken apart with its keys in order and its
// numbers' digits intact. The zero value stands for an absent one.
type JSON struct{ raw []byte }

// ParseJSON checks raw, and keeps it without a copy.
func ParseJSON(raw []byte) (JSON, error) {
	if !json.Valid(raw) {
		return JSON{}, json.Unmarshal(raw, new(json.RawMessage))
	}
	return JSON{bytes.TrimSpace(raw)}, nil
}

// Raw returns the value as it was written.
func (j JSON) Raw() []byte { return j.raw }

// IsNull says whether the value is null or absent.
func (j JSON) IsNull() bool { return len(j.raw) == 0 || isNull(j.raw) }

// IsObject says whether the value is an object.
func (j JSON) IsObject() bool { return len(j.raw) > 0 && j.raw[0] == '{' }

// IsArray says whether the value is an array.
func (j JSON) IsArray() bool { return len(j.raw) > 0 && j.raw[0] == '[' }

// EachMember visits an object's members. It fails for any other value, and for a key that is not UTF-8.
func (j JSON) EachMember(visit func(key string, value JSON)) error {
	if !j.IsObject() {
		return fieldErrorf("record", "must be a JSON object")
	}
	return eachMember("record", j.raw, func(key string, value []byte) error {
		visit(key, JSON{value})
		return nil
	})
}

// Member returns the value under a key, if this is an object that has it.
func (j JSON) Member(name string) (found JSON) {
	_ = j.EachMember(func(key string, value JSON) { // What is not an object has no members.
		if key == name {
			found = value
		}
	})
	return found
}

// Elements yields an array's elements, and nothing for any other value.
func (j JSON) Elements() iter.Seq[JSON] {
	return func(yield func(JSON) bool) {
		if !j.IsArray() {
			return
		}
		for item := range JSONItems(j.raw) {
			if !yield(JSON{item}) {
				return
			}
		}
	}
}
