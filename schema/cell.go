package schema

import "strings"

// GuardCell keeps a spreadsheet from running a CSV cell as a formula, by putting an
// apostrophe before it. Text that already looks guarded gets one more, so that
// UnguardCell always gives the same text back.
func GuardCell(text string) string {
	if looksLikeFormula(strings.TrimLeft(text, "'")) {
		return "'" + text
	}
	return text
}

// UnguardCell is the inverse of GuardCell. Other apostrophes stay, as in 's-Hertogenbosch.
func UnguardCell(text string) string {
	if strings.HasPrefix(text, "'") && looksLikeFormula(strings.TrimLeft(text, "'")) {
		return text[1:]
	}
	return text
}

func looksLikeFormula(text string) bool {
	text = strings.TrimLeft(text, " ")
	if text == "" || !strings.Contains("=+-@\t\r\n", text[:1]) {
		return false
	}
	_, isNumber := parseDecimal(text)
	return !isNumber
}
