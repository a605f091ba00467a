package decimal

import "strconv"

// MaxScaledDigits is how many digits a Scaled may have. A float64 holds as many exactly.
const MaxScaledDigits = 15

// PlainDecimals is how many decimals a number may have and be canonical without an exponent, whatever its digits.
const PlainDecimals = 6

// Scaled is Units × 10^-Decimals.
type Scaled struct {
	Units    int64
	Decimals int
}

// ParseScaled reads a canonical number that has no exponent and at most MaxScaledDigits digits, and says whether
// the text is one. Append gives the same text back.
func ParseScaled(text string) (Scaled, bool) {
	var s Scaled
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	digits, last := len(text), len(text)-1
	if digits == 0 || digits > 1 && text[0] == '0' && text[1] != '.' {
		return s, false
	}
	for i := range len(text) {
		switch c := text[i]; {
		case c >= '0' && c <= '9':
			s.Units = 10*s.Units + int64(c-'0')
		case c == '.' && s.Decimals == 0 && i > 0 && i < last && text[last] != '0':
			s.Decimals, digits = last-i, digits-1
		default:
			return s, false
		}
	}
	if negative {
		s.Units = -s.Units
	}
	return s, digits <= MaxScaledDigits && (s.Units != 0 || !negative)
}

// Rescale returns the units of the same number with more decimals, and says whether it then has few enough digits.
func (s Scaled) Rescale(decimals int) (units int64, fits bool) {
	more := uint(decimals - s.Decimals)
	if more > MaxScaledDigits {
		return 0, decimals >= s.Decimals && s.Units == 0
	}
	bound := powersOfTen[MaxScaledDigits-more]
	return s.Units * powersOfTen[more], more == 0 || -bound < s.Units && s.Units < bound
}

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

// Append appends the number with no zero to spare and no exponent.
func (s Scaled) Append(dst []byte) []byte {
	if s.Decimals == 0 {
		return strconv.AppendInt(dst, s.Units, 10)
	}
	units := uint64(s.Units)
	if s.Units < 0 {
		dst, units = append(dst, '-'), -units
	}
	var text [24]byte
	at := len(text)
	for range s.Decimals {
		if digit := byte(units % 10); digit != 0 || at < len(text) {
			at--
			text[at] = '0' + digit
		}
		units /= 10
	}
	dst = strconv.AppendUint(dst, units, 10)
	if at == len(text) {
		return dst
	}
	return append(append(dst, '.'), text[at:]...)
}
