package codec

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/odograph/odograph/internal/rawjson"
)

// attrColumn gathers one key's values across the distinct attribute sets of a block: for the wire as texts, and for
// the store as a typed batch has them.
type attrColumn struct {
	key       string
	keyNumber uint32
	sets      []int64
	texts     []string
	values    []value
}

// attrEncoder is the working memory for a block's attributes.
type attrEncoder struct {
	keys []attrColumn
	// byText and byNumber give a key's place in keys, plus 1.
	byText            map[string]int
	byNumber          []int32
	words             dictionary
	numberSets, units []int64
	choices           []int64
	textBytes         int
}

const notScaled = -1

// In a stored block, the byte after a key's name says how its values are kept.
const (
	decimalsMask = 0x0F
	hasNumbers   = 0x10
	hasWords     = 0x20
)

// appendAttrSets writes the distinct attribute sets key by key, so that a ship's name is
// stored once although its speed changes with every point.
func (e *Encoder) appendAttrSets(dst []byte, b *Batch, used []uint32) []byte {
	a := &e.attrs
	if a.keys, a.textBytes = a.keys[:0], 0; e.codec == codecStored {
		a.gatherValues(b, used)
	} else {
		a.gatherTexts(b, used)
	}
	slices.SortFunc(a.keys, func(x, y attrColumn) int {
		return strings.Compare(rawjson.Unquote(x.key), rawjson.Unquote(y.key))
	})
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(used))), uint64(len(a.keys)))
	for i := range a.keys {
		column := &a.keys[i]
		a.textBytes += len(column.sets) * (len(column.key) + len(":,"))
		dst = append(binary.AppendUvarint(dst, uint64(len(column.key))), column.key...)
		if e.codec == codecStored {
			if dst = e.appendNumbers(dst, column, b.typed, len(used)); len(column.sets) == 0 {
				continue
			}
		}
		a.words.reset(len(column.texts))
		a.choices = a.choices[:0]
		for _, text := range column.texts {
			a.choices, a.textBytes = append(a.choices, int64(a.words.intern(text))), a.textBytes+len(text)
		}
		dst = e.appendHeld(e.appendWords(dst, a.words.words), column.sets, a.choices, len(used))
	}
	return dst
}

// appendHeld writes which of all the sets have a key, and a number for each of those.
func (e *Encoder) appendHeld(dst []byte, sets, numbers []int64, allSets int) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(sets)))
	if len(sets) < allSets {
		dst = e.appendColumn(dst, sets)
	}
	return e.appendColumn(dst, numbers)
}

// appendNumbers writes those of a key's values that suit a column of numbers, and leaves the column the rest as texts.
func (e *Encoder) appendNumbers(dst []byte, column *attrColumn, v *vocabulary, allSets int) []byte {
	a, decimals, sets := &e.attrs, bestDecimals(column.values), column.sets
	numberSets, numbers := a.numberSets[:0], a.units[:0]
	column.sets = sets[:0]
	for i, held := range column.values {
		if units, fits := held.number().Rescale(decimals); fits {
			numberSets, numbers = append(numberSets, sets[i]), append(numbers, units)
		} else { // A word's tag is more decimals than any column has.
			column.sets, column.texts = append(column.sets, sets[i]), append(column.texts, v.text(held))
		}
	}
	a.numberSets, a.units, a.textBytes = numberSets, numbers, a.textBytes+len(numbers)*longestNumber
	var parts byte
	if len(column.sets) > 0 {
		parts = hasWords
	}
	if len(numbers) == 0 {
		return append(dst, parts)
	}
	return e.appendHeld(append(dst, parts|hasNumbers|byte(decimals)), numberSets, numbers, allSets)
}

// bestDecimals returns the decimals at which values take least room. One odd value with many is better off as text.
func bestDecimals(values []value) (decimals int) {
	const bitsPerDecimal, bitsAsText = 3, 64
	var withDecimals [wordTag + 1]int32
	for _, held := range values {
		withDecimals[held&wordTag]++
	}
	held, mostSaved := 0, 0
	for candidate, count := range withDecimals[:wordTag] {
		held += int(count)
		if saved := held * (bitsAsText - bitsPerDecimal*candidate); saved > mostSaved {
			decimals, mostSaved = candidate, saved
		}
	}
	return decimals
}

// gatherValues takes the rows of a typed batch apart into columns.
func (a *attrEncoder) gatherValues(b *Batch, used []uint32) {
	v := b.typed
	if a.gatherAlike(b, used) {
		return
	}
	if a.keys = a.keys[:0]; len(a.byNumber) < len(v.keys.words) {
		a.byNumber = make([]int32, 2*len(v.keys.words))
	}
	for set, number := range used {
		for row := b.attrs.words[number]; row != ""; {
			key, held, rest := cutMember(row)
			if a.byNumber[key] == 0 {
				a.addColumn(v.keys.words[key]).keyNumber = key
				a.byNumber[key] = int32(len(a.keys))
			}
			column := &a.keys[a.byNumber[key]-1]
			column.sets, column.values, row = append(column.sets, int64(set)), append(column.values, held), rest
		}
	}
	for i := range a.keys {
		a.byNumber[a.keys[i].keyNumber] = 0
	}
}

// gatherAlike is gatherValues for the usual rows, which all have the same keys. It says whether they do.
func (a *attrEncoder) gatherAlike(b *Batch, used []uint32) bool {
	rows, n := b.attrs.words, len(used)
	first := rows[used[0]]
	if slices.ContainsFunc(used, func(number uint32) bool { return len(rows[number]) != len(first) }) {
		return false
	}
	for at := 0; at < len(first); at += memberBytes {
		wanted, _, _ := cutMember(first[at:])
		column := a.addColumn(b.typed.keys.words[wanted])
		sets, values := slices.Grow(column.sets, n)[:n], slices.Grow(column.values, n)[:n]
		for set, number := range used {
			key, held, _ := cutMember(rows[number][at:])
			if key != wanted {
				return false
			}
			sets[set], values[set] = int64(set), held
		}
		column.sets, column.values = sets, values
	}
	return true
}

// gatherTexts takes sets apart into columns of text.
func (a *attrEncoder) gatherTexts(b *Batch, used []uint32) {
	if a.byText == nil {
		a.byText = map[string]int{}
	}
	clear(a.byText)
	for set, number := range used {
		for place, rest := 0, b.AttrSet(number); rest != ""; place++ {
			// Most sets have the same keys. A key ends with its quote, so one that starts the text is that text's key.
			at := place
			if place >= len(a.keys) || !strings.HasPrefix(rest, a.keys[place].key) {
				key, _, _ := rawjson.CutMember(rest)
				if a.byText[key] == 0 {
					a.addColumn(key)
					a.byText[key] = len(a.keys)
				}
				at = a.byText[key] - 1
			}
			var text string
			column := &a.keys[at]
			text, rest = rawjson.CutValue(rest[len(column.key)+1:])
			column.sets, column.texts = append(column.sets, int64(set)), append(column.texts, text)
		}
	}
}

// addColumn reuses the memory of an earlier block's.
func (a *attrEncoder) addColumn(key string) *attrColumn {
	a.keys = slices.Grow(a.keys, 1)[:len(a.keys)+1]
	column := &a.keys[len(a.keys)-1]
	column.key, column.sets, column.texts, column.values = key, column.sets[:0], column.texts[:0], column.values[:0]
	return column
}
