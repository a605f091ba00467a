package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"strings"
	"time"
	"unicode/utf8"
)

// encoding/json folds the case of field names, keeps the last of two equal keys and
// mends bad UTF-8, all in silence. So records are checked by json.Valid and then
// taken apart here.

// valueEnd returns the index just past the value that starts at text[at], in valid JSON.
func valueEnd[T string | []byte](text T, at int) int {
	depth := 0
	for ; at < len(text); at++ {
		switch text[at] {
		case '"':
			for at++; text[at] != '"'; at++ {
				if text[at] == '\\' {
					at++
				}
			}
			if depth == 0 {
				return at + 1
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return at
			}
			if depth--; depth == 0 {
				return at + 1
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return at
			}
		}
	}
	return at
}

func skipSeparators(raw []byte, at int) int {
	for raw[at] <= ' ' || raw[at] == ',' || raw[at] == ':' {
		at++
	}
	return at
}

// JSONItems yields the items of an array that has passed json.Valid and has no space before it.
func JSONItems(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for at := skipSeparators(array, 1); array[at] != ']'; {
			end := valueEnd(array, at)
			if !yield(array[at:end]) {
				return
			}
			at = skipSeparators(array, end)
		}
	}
}

// eachMember visits the members of a valid JSON value, which must be an object.
func eachMember(field string, raw []byte, visit func(key string, value []byte) error) error {
	if raw[0] != '{' {
		return fieldErrorf(field, "must be a JSON object")
	}
	for at := skipSeparators(raw, 1); raw[at] != '}'; {
		keyEnd := valueEnd(raw, at)
		key, err := parseJSONString(raw[at:keyEnd])
		if err != nil {
			return fieldErrorf(field, "has a key that %w", err)
		}
		start := skipSeparators(raw, keyEnd)
		end := valueEnd(raw, start)
		if err := visit(key, raw[start:end]); err != nil {
			return err
		}
		at = skipSeparators(raw, end)
	}
	return nil
}

// eachField visits the fields of a record, with nil for null, and refuses one given twice.
func eachField(raw []byte, visit func(name string, value []byte) error) error {
	if !json.Valid(raw) {
		return &FieldError{Field: "record", Err: json.Unmarshal(raw, new(json.RawMessage))}
	}
	seen := make([]string, 0, 16)
	return eachMember("record", bytes.TrimSpace(raw), func(name string, value []byte) error {
		for _, earlier := range seen {
			if earlier == name {
				return fieldErrorf(name, "is given twice")
			}
		}
		seen = append(seen, name)
		if isNull(value) {
			value = nil
		}
		return visit(name, value)
	})
}

func isNull(raw []byte) bool { return string(raw) == "null" }

func parseJSONString(raw []byte) (string, error) {
	if !utf8.Valid(raw) {
		return "", errors.New("is not UTF-8")
	}
	if inner, ok := bytes.CutSuffix(raw[1:], []byte(`"`)); ok && !bytes.ContainsAny(inner, `\"`) {
		return string(inner), nil
	}
	var s string
	if err := json.Unmarshal(raw, &s); err != nil {
		return "", err
	}
	// A lone surrogate comes out as U+FFFD, which would make different ids the same.
	const replacement = "\uFFFD"
	if made := strings.Count(s, replacement); made > 0 && made > bytes.Count(raw, []byte(replacement))+bytes.Count(bytes.ToLower(raw), []byte(`\ufffd`)) {
		return "", errors.New("has half of a surrogate pair")
	}
	return s, nil
}

// ParseJSONText reads an id or other text, sent as a JSON string or as a number with every
// digit kept. Nothing, or null, gives "".
func ParseJSONText(field string, raw []byte) (string, error) {
	switch {
	case len(raw) == 0 || isNull(raw):
		return "", nil
	case raw[0] == '"':
		s, err := parseJSONString(raw)
		if err != nil {
			return "", &FieldError{Field: field, Err: err}
		}
		return s, nil
	case raw[0] == '-' || raw[0] >= '0' && raw[0] <= '9':
		return string(raw), nil
	}
	return "", fieldErrorf(field, "must be a string or a number")
}

// ParseJSONTime reads a time sent as a JSON string or number. Nothing, or null, gives the zero time.
func ParseJSONTime(field string, raw []byte) (time.Time, error) {
	text, err := ParseJSONText(field, raw)
	if err != nil || text == "" {
		return time.Time{}, err
	}
	t, err := ParseTime(text)
	if err != nil {
		return t, &FieldError{Field: field, Err: err}
	}
	return t, nil
}
