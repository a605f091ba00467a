package codec

import (
	"encoding/binary"
	"encoding/json"
	"iter"
	"slices"
	"strings"

	"github.com/odograph/odograph/internal/decimal"
	"github.com/odograph/odograph/internal/rawjson"
)

// vocabulary numbers the keys and the words of a typed batch. Such a batch holds an attribute set as a row of members,
// each a key's number and a value. Equal sets have equal rows, but may have several numbers: looking each up among a
// large batch's would cost more than all the rest of its decoding.
type vocabulary struct{ keys, words dictionary }

// value is a number with no zero to spare, as its units and below them its decimals; or a word's number and wordTag.
type value int64

const (
	tagBits, wordTag = 4, decimal.MaxScaledDigits
	memberBytes      = 12
)

func (v value) isWord() bool { return v&wordTag == wordTag }

func (v value) number() decimal.Scaled {
	return decimal.Scaled{Units: int64(v >> tagBits), Decimals: int(v & wordTag)}
}

func appendMember(set []byte, key uint32, v value) []byte {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(set, key), uint64(v))
}

func cutMember(set string) (key uint32, v value, rest string) {
	first := []byte(set[:memberBytes])
	return binary.LittleEndian.Uint32(first), value(binary.LittleEndian.Uint64(first[4:])), set[memberBytes:]
}

// NewTyped returns an empty batch for points on their way into stored blocks. It keeps numbers as numbers, so it is
// quick to fill from a block and to encode, and slow to give attributes as text. Its strings share their memory.
func NewTyped() *Batch {
	return &Batch{ids: dictionary{packed: true}, attrs: dictionary{packed: true}, typed: new(vocabulary)}
}

// Typed returns the points of some batches, in their order, as a typed batch, which may be the only one given.
// The first batch's ids and attribute sets keep their numbers.
func Typed(batches ...*Batch) *Batch {
	if len(batches) == 1 && batches[0].typed != nil {
		return batches[0]
	}
	all, points, ids, sets := NewTyped(), 0, 0, 0
	for _, b := range batches {
		points, ids, sets = points+b.Len(), ids+len(b.ids.words), sets+len(b.attrs.words)
	}
	all.Samples, all.attrs.words = make([]Sample, 0, points), make([]string, 0, sets)
	all.ids.reset(ids)
	var idNumbers []uint32
	var row []byte
	for _, b := range batches {
		idNumbers = idNumbers[:0]
		for _, id := range b.ids.words {
			idNumbers = append(idNumbers, all.ids.intern(id))
		}
		translate, firstSet := all.typed.translator(b.typed), uint32(len(all.attrs.words))
		for _, set := range b.attrs.words {
			row = translate(row[:0], set)
			all.attrs.addBytes(row)
		}
		for _, s := range b.Samples {
			s.ID, s.Attrs = idNumbers[s.ID], firstSet+s.Attrs
			all.Samples = append(all.Samples, s)
		}
	}
	return all
}

// translator returns a function that appends the row for a set in another vocabulary, or in text for nil.
func (v *vocabulary) translator(from *vocabulary) func(row []byte, set string) []byte {
	if from == nil {
		return v.appendParsed
	}
	keys, words := make([]uint32, len(from.keys.words)), make([]value, len(from.words.words))
	for i, key := range from.keys.words {
		keys[i] = v.keys.intern(key)
	}
	for i, word := range from.words.words {
		words[i] = v.valueOf(word)
	}
	return func(row []byte, set string) []byte {
		for set != "" {
			key, held, rest := cutMember(set)
			if held.isWord() {
				held = words[held>>tagBits]
			}
			row, set = appendMember(row, keys[key], held), rest
		}
		return row
	}
}

func (v *vocabulary) appendParsed(row []byte, members string) []byte {
	for place := uint32(0); members != ""; place++ {
		// Most sets have the same keys. A key ends with its quote, so one that starts the text is that text's key.
		key := place
		if known := v.keys.words; int(place) >= len(known) || !strings.HasPrefix(members, known[place]) {
			name, _, _ := rawjson.CutMember(members)
			key = v.keys.intern(name)
		}
		var text string
		text, members = rawjson.CutValue(members[len(v.keys.words[key])+1:])
		row = appendMember(row, key, v.valueOf(text))
	}
	return row
}

func (v *vocabulary) valueOf(text string) value {
	if number, is := decimal.ParseScaled(text); is {
		return value(number.Units<<tagBits) | value(number.Decimals)
	}
	return value(v.words.intern(text))<<tagBits | wordTag
}

// valueOfNumber takes a number from a column, where it may have zeros to spare.
func (v *vocabulary) valueOfNumber(units int64, decimals int) value {
	const bound = 1e15
	if units <= -bound || units >= bound || decimals >= wordTag { // No encoder writes such a number.
		return v.valueOf(string(decimal.Scaled{Units: units, Decimals: decimals}.Append(nil)))
	}
	for ; decimals > 0 && units%10 == 0; decimals-- {
		units /= 10
	}
	return value(units<<tagBits) | value(decimals)
}

func (v *vocabulary) text(held value) string {
	if held.isWord() {
		return v.words.words[held>>tagBits]
	}
	return string(held.number().Append(nil))
}

// spell returns a row as text.
func (v *vocabulary) spell(set string) string {
	text := make([]byte, 0, 256)
	for set != "" {
		key, held, rest := cutMember(set)
		if text, set = append(append(text, v.keys.words[key]...), ':'), rest; held.isWord() {
			text = append(append(text, v.text(held)...), ',')
		} else {
			text = append(held.number().Append(text), ',')
		}
	}
	return string(text[:max(len(text)-1, 0)])
}

// textBytes returns the length of a row as text, but counts every number as so many bytes.
func (v *vocabulary) textBytes(set string, numberBytes int) (size int) {
	for set != "" {
		key, held, rest := cutMember(set)
		if size, set = size+len(v.keys.words[key])+len(":,"), rest; held.isWord() {
			size += len(v.words.words[held>>tagBits])
		} else {
			size += numberBytes
		}
	}
	return size
}

// SetsToCheck yields attribute sets as text. If they are canonical and HoldsWholeValues is true, all sets are.
func (b *Batch) SetsToCheck() iter.Seq[string] {
	return func(yield func(string) bool) {
		checked := ""
		for number, set := range b.attrs.words {
			if checked != "" && differInPlainNumbers(set, checked) {
				continue
			}
			if checked = ""; b.typed != nil && b.typed.textBytes(set, longestNumber) <= MaxWordBytes {
				checked = set
			}
			if !yield(b.AttrSet(uint32(number))) {
				return
			}
		}
	}
}

// differInPlainNumbers says that two rows differ only in numbers which are canonical whatever their digits.
func differInPlainNumbers(a, b string) bool {
	for len(a) == len(b) && a != "" {
		keyA, x, restA := cutMember(a)
		keyB, y, restB := cutMember(b)
		if keyA != keyB || x != y && max(x&wordTag, y&wordTag) > decimal.PlainDecimals {
			return false
		}
		a, b = restA, restB
	}
	return a == b
}

// HoldsWholeValues says that no key or value of a typed batch is a part of one, or several, as bad bytes could have it.
func (b *Batch) HoldsWholeValues() bool {
	isBroken := func(text string) bool { return !json.Valid([]byte(text)) }
	return b.typed == nil ||
		!slices.ContainsFunc(b.typed.keys.words, isBroken) && !slices.ContainsFunc(b.typed.words.words, isBroken)
}
