package loaders

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
)

const (
	maxAvroDepth = 32
	// maxAvroValues bounds one datum. A job's last event has a few thousand.
	maxAvroValues = 1 << 20
)

var errDamagedAvro = errors.New("the Avro data does not fit its schema")

// avroDecoder reads Avro's binary encoding by a schema in its JSON form. It gives the strings
// and whole numbers of records and arrays, as encoding/json would, and passes over the rest.
type avroDecoder struct {
	source *bufio.Reader
	named  map[string]any
	values int
}

func newAvroDecoder(source *bufio.Reader, avroSchema any) *avroDecoder {
	d := &avroDecoder{source: source, named: map[string]any{}}
	d.learn(avroSchema)
	return d
}

func shortName(name string) string { return name[strings.LastIndexByte(name, '.')+1:] }

func (d *avroDecoder) learn(part any) {
	switch part := part.(type) {
	case []any:
		for _, branch := range part {
			d.learn(branch)
		}
	case map[string]any:
		if name, ok := part["name"].(string); ok && (part["type"] == "record" || part["type"] == "enum") {
			d.named[shortName(name)] = part
		}
		for _, inner := range []string{"fields", "type", "items", "values"} {
			d.learn(part[inner])
		}
	}
}

func (d *avroDecoder) next(avroSchema any) (any, error) {
	d.values = 0
	return d.value(avroSchema, 0)
}

func (d *avroDecoder) index(count int) (int, error) {
	n, err := binary.ReadVarint(d.source)
	if err == nil && (n < 0 || n >= int64(count)) {
		return 0, errDamagedAvro
	}
	return int(n), err
}

func (d *avroDecoder) value(kind any, depth int) (any, error) {
	if d.values++; depth > maxAvroDepth || d.values > maxAvroValues {
		return nil, errDamagedAvro
	}
	switch kind := kind.(type) {
	case string:
		if named, found := d.named[shortName(kind)]; found {
			return d.value(named, depth+1)
		}
		return d.primitive(kind)
	case []any: // A union, which the JSON encoding wraps in an object.
		branch, err := d.index(len(kind))
		if err != nil {
			return nil, err
		}
		value, err := d.value(kind[branch], depth+1)
		return map[string]any{"": value}, err
	case map[string]any:
		return d.complex(kind, depth+1)
	}
	return nil, errDamagedAvro
}

func (d *avroDecoder) primitive(kind string) (any, error) {
	skipped, known := map[string]int{"null": 0, "boolean": 1, "float": 4, "double": 8}[kind]
	switch {
	case known:
		_, err := d.source.Discard(skipped)
		return nil, err
	case kind == "int" || kind == "long":
		return binary.ReadVarint(d.source)
	case kind == "string" || kind == "bytes":
		size, err := d.index(maxLineBytes)
		if err != nil {
			return nil, err
		}
		text := make([]byte, size)
		_, err = io.ReadFull(d.source, text)
		return string(text), err
	}
	return nil, fmt.Errorf("the Avro type %.60q is unknown", kind)
}

func (d *avroDecoder) complex(kind map[string]any, depth int) (_ any, err error) {
	switch kind["type"] {
	case "record":
		record := map[string]any{}
		fields, _ := kind["fields"].([]any)
		for _, field := range fields {
			field, _ := field.(map[string]any)
			name, _ := field["name"].(string)
			if record[name], err = d.value(field["type"], depth); err != nil {
				return nil, err
			}
		}
		return record, nil
	case "enum":
		symbols, _ := kind["symbols"].([]any)
		symbol, err := d.index(len(symbols))
		if err != nil {
			return nil, err
		}
		return symbols[symbol], nil
	case "array":
		return d.blocks(depth, kind["items"])
	case "map":
		_, err := d.blocks(depth, "string", kind["values"])
		return nil, err
	}
	return d.value(kind["type"], depth)
}

// blocks reads the items of an array or a map, each of which is a value of each of the kinds.
func (d *avroDecoder) blocks(depth int, kinds ...any) (items []any, err error) {
	for {
		count, err := binary.ReadVarint(d.source)
		if count < 0 && err == nil { // The block's size in bytes follows.
			count = -count
			_, err = binary.ReadVarint(d.source)
		}
		if count == 0 || err != nil {
			return items, err
		}
		for range count {
			for _, kind := range kinds {
				item, err := d.value(kind, depth)
				if err != nil {
					return nil, err
				}
				items = append(items, item)
			}
		}
	}
}
