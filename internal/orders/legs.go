package orders

import (
	"slices"
	"strings"

	"github.com/odograph/odograph/schema"
)

// DefaultClosingStatuses are the statuses that end an order unless a site names its own.
func DefaultClosingStatuses() []string {
	return []string{
		"completed", "complete", "finished", "done", "ended", "closed", "delivered", "dropped_off",
		"paid", "refunded", "cancelled", "canceled", "expired", "failed",
	}
}

// Leg is a time during which an order was one person's.
type Leg struct {
	PersonID string
	Span     schema.Interval
}

// Legs returns who had an order when, oldest first and with no overlap.
//
// A leg runs from the event that names a person to the next that names another. The last includes
// the order's newest event, and runs to now while the order is open. The first passenger has the
// order from its start, and so does a first driver who is named only after it has closed.
func (s *Service) Legs(order schema.Order, role schema.OrderRole) []Leg {
	var legs []Leg
	driver, closed := "", false
	for _, event := range slices.Backward(order.Events) {
		newDriver := event.DriverID != "" && event.DriverID != driver
		if newDriver {
			driver = event.DriverID
		}
		// A rating after the trip leaves an order closed; handing it to another driver opens it again.
		closed = s.closes(event.Status) || closed && !newDriver

		person, from := event.Person(role), schema.Millis(event.Time)
		switch last := len(legs) - 1; {
		case person == "" || last >= 0 && legs[last].PersonID == person:
			continue
		case last >= 0:
			legs[last].Span.To = from
		case role == schema.Passenger || closed:
			from = schema.Millis(order.Created)
		}
		legs = append(legs, Leg{PersonID: person, Span: schema.Interval{From: from}})
	}
	if len(legs) == 0 {
		return nil
	}
	end := schema.Millis(order.Time)
	if !closed {
		end = max(end, schema.Millis(s.now()))
	}
	legs[len(legs)-1].Span.To = end + 1
	return slices.DeleteFunc(legs, func(leg Leg) bool { return leg.Span.Empty() })
}

func (s *Service) closes(status string) bool {
	status = strings.TrimSpace(status)
	return slices.ContainsFunc(s.closing, func(closing string) bool { return strings.EqualFold(strings.TrimSpace(closing), status) })
}
