package loaders

import (
	"time"

	"github.com/odograph/odograph/schema"
)

// findTime also returns a date column. That stays an extra, since only a row shows whether its time needs it.
func (l *layout) findTime(exact bool) (timeColumn, dateColumn int, err error) {
	if timeColumn, err = l.find(fieldTime, exact); err != nil {
		return noColumn, noColumn, err
	}
	if timeColumn == noColumn {
		return noColumn, noColumn, l.missing(fieldTime, "")
	}
	if dates := l.candidates(fieldDate, false); len(dates) == 1 && !l.reader.isAPI {
		return timeColumn, dates[0], nil
	}
	return timeColumn, noColumn, nil
}

// readTime reads a row's time and checks it. If the time is only a clock's, it uses up the date cell.
func (r *reader) readTime(cells []cell, timeColumn, dateColumn int) (time.Time, error) {
	text := at(cells, timeColumn).text
	if date := at(cells, dateColumn); date.text != "" && text != "" {
		if clock, ok := asClock(text); ok {
			text, cells[dateColumn] = midnight.ReplaceAllString(date.text, "")+" "+clock, cell{kind: nullCell}
			r.note("joining the date column with the time column")
		}
	}
	var t time.Time
	var err error
	switch {
	case text == "":
		err = schema.ErrMissing
	case r.isAPI:
		t, err = schema.ParseTime(text)
	default:
		t, err = r.times.parse(text)
	}
	if err != nil {
		return t, &schema.FieldError{Field: fieldTime, Err: err}
	}
	if r.isAPI { // The server holds it against its own clock.
		return t, nil
	}
	return t, schema.CheckTime(fieldTime, t, r.now)
}
