package tracks

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/odograph/odograph/internal/catalog"
	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/schema"
)

// ErrFeedBroken means that a feed has missed something: it was not read for a minute, or points have been removed.
var ErrFeedBroken = errors.New("the feed of writes must be started again")

// Feed tells of the writes to a dataset by all servers. It is not safe for concurrent use.
type Feed struct {
	recent   recent
	removals int64
	// next is the first inbox that may hold more. places says how far it and later ones have been read.
	next    int64
	places  map[int64]*feedPlace
	decoder codec.Decoder
}

// feedPlace counts the cells that have been taken from a view, which it keeps after the inbox is folded.
type feedPlace struct {
	view  *inboxView
	taken int
}

// News is a part of one write.
type News struct {
	// Points are sorted. They may have been told of before.
	Points *schema.Batch
	// Partial says that Points only names some ids, each with the newest time at which it was given a point.
	Partial bool
}

// NewFeed returns a feed of all writes that end after the call begins, and of some before.
func (s *Service) NewFeed(ctx context.Context, ds catalog.Dataset) (*Feed, error) {
	f := &Feed{recent: s.recentOf(ds), next: 1, places: map[int64]*feedPlace{}}
	head, err := f.recent.readHead(ctx)
	if f.removals = head.Removals; len(head.Inboxes) > 0 {
		f.next = unfolded(head)[0].Number
	}
	return f, err
}

// Read visits what has been written since the last call, up to every write that was acknowledged before this one.
// With ids, it leaves all that for a later call if none of it is about them. It takes one call to the store unless
// other servers have written, and none for the inbox's owner. After an error other than ErrFeedBroken, call it again.
func (f *Feed) Read(ctx context.Context, ids []string, visit func(News)) error {
	head, views, err := f.list(ctx)
	inboxes := f.unread(head)
	if err == nil && (head.Removals != f.removals || len(inboxes) > 0 && inboxes[0].Number != f.next) {
		return ErrFeedBroken
	}
	// Other reads may list more meanwhile, which has then not been fetched.
	ends, concerned := make([]int, len(views)), ids == nil
	for i := 0; err == nil && i < len(views); i++ {
		ends[i] = views[i].load().cells
		err = f.recent.fetchInto(ctx, views[i], func(*arrival) bool { return true })
		isNew := func(a *arrival) bool { return a.place >= f.places[inboxes[i].Number].taken }
		concerned = concerned || slices.ContainsFunc(views[i].holding(ids), isNew)
	}
	for i := 0; err == nil && concerned && i < len(inboxes); i++ {
		err = f.readInbox(inboxes[i], ends[i], visit)
	}
	if errors.Is(err, errOvertaken) {
		return ErrFeedBroken
	}
	return err
}

func (f *Feed) unread(head format.Head) []format.Inbox {
	return slices.DeleteFunc(slices.Clone(head.Inboxes), func(i format.Inbox) bool { return i.Number < f.next })
}

// list returns the head, and fresh views of its unread inboxes.
func (f *Feed) list(ctx context.Context) (format.Head, []*inboxView, error) {
	head := f.recent.lastHead().Head
	if place := f.places[f.next]; place != nil && openInbox(head).Number == f.next && place.view.pen.isTrusted() {
		return head, []*inboxView{place.view}, nil
	}
	return f.recent.listInboxes(ctx, func(head format.Head) (views []*inboxView) {
		for _, inbox := range f.unread(head) {
			if f.places[inbox.Number] == nil {
				f.places[inbox.Number] = &feedPlace{view: f.recent.viewOf(inbox)}
			}
			views = append(views, f.places[inbox.Number].view)
		}
		return views
	})
}

func (f *Feed) readInbox(inbox format.Inbox, end int, visit func(News)) error {
	place := f.places[inbox.Number]
	cells := place.view.fetched(place.taken, end)
	slices.SortFunc(cells, func(a, b *arrival) int { return cmp.Compare(a.Span.From, b.Span.From) })
	for _, a := range cells {
		news := News{Points: new(schema.Batch), Partial: a.Notice}
		if err := cmp.Or(a.fault, f.decoder.Append(raw(news.Points), a.Value, nil)); err != nil {
			return damaged(inbox.Key(), err)
		}
		news.Points.Normalize()
		visit(news)
	}
	if place.taken = end; inbox.Folded != 0 {
		delete(f.places, inbox.Number)
		f.next = inbox.Number + 1
	}
	return nil
}
