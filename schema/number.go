package schema

import (
	"fmt"
	"strconv"
	"strings"
)

// Bounds on a number in attributes or details. They are past any float64 or 128-bit decimal.
const (
	maxNumberDigits   = 100
	maxNumberExponent = 9999
)

// decimal is digits × 10^exponent, exactly. digits has no zero at either end, and is empty for zero.
type decimal struct {
	negative bool
	digits   string
	exponent int
}

func parseDecimal(text string) (decimal, bool) {
	var d decimal
	text, d.negative = strings.CutPrefix(text, "-")
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(text[at+1:], 10, 32)
		if err != nil {
			return d, false
		}
		text, d.exponent = text[:at], int(exponent)
	}
	whole, fraction, _ := strings.Cut(text, ".")
	all := whole + fraction
	if all == "" || strings.ContainsFunc(all, func(r rune) bool { return r < '0' || r > '9' }) {
		return d, false
	}
	trimmed := strings.TrimRight(all, "0")
	d.exponent += len(all) - len(trimmed) - len(fraction)
	if d.digits = strings.TrimLeft(trimmed, "0"); d.digits == "" {
		return decimal{}, true
	}
	return d, true
}

// CanonicalNumber returns the one form of a decimal number, with every digit kept:
// 1.0, 1e0 and 10e-1 all give 1. It has an exponent only below 1e-6 and from 1e40 on.
func CanonicalNumber(text string) (string, error) {
	d, ok := parseDecimal(text)
	if !ok {
		return "", fmt.Errorf("%.40q is not a number", text)
	}
	point := len(d.digits) + d.exponent
	if len(d.digits) > maxNumberDigits || point > maxNumberExponent || point < -maxNumberExponent {
		return "", fmt.Errorf("a number may have %d digits and an exponent of ±%d at most", maxNumberDigits, maxNumberExponent)
	}
	var form string
	switch {
	case d.digits == "":
		return "0", nil
	case point > 40 || point < -5:
		form = strings.TrimSuffix(d.digits[:1]+"."+d.digits[1:], ".") + "e" + strconv.Itoa(point-1)
	case d.exponent >= 0:
		form = d.digits + strings.Repeat("0", d.exponent)
	case point > 0:
		form = d.digits[:point] + "." + d.digits[point:]
	default:
		form = "0." + strings.Repeat("0", -point) + d.digits
	}
	if d.negative {
		return "-" + form, nil
	}
	return form, nil
}
