package tracks

import (
	"bytes"
	"context"
	"slices"
	"sync"

	"github.com/odograph/odograph/internal/codec"
	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/format"
	"github.com/odograph/odograph/internal/kv"
)

// arrival is a cell of an inbox. Its value is missing if it was only listed.
type arrival struct {
	format.Arrival
	kv.Cell
	// fault says why the cell cannot be read.
	fault error
	// place is its index among those that a view has listed.
	place int
}

// arrivalOf takes a cell with a damaged name for one that may hold points of any time.
func arrivalOf(cell kv.Cell) arrival {
	label, err := format.ParseArrival(cell.Qualifier)
	if err != nil {
		label.Span = epoch.AllTime()
	}
	return arrival{Arrival: label, Cell: cell, fault: err}
}

// inboxView is what a server has seen of an inbox. Cells never change, and only the current page gains any, so a read
// lists that page and finds the rest here.
type inboxView struct {
	key   []byte
	owner string
	pen   pen

	mu sync.Mutex
	// The pages before page are listed whole.
	page int
	// listed are in the order in which they were first seen. unfetched are those that have no value yet.
	listed, unfetched []*arrival
	named             map[string]*arrival
	held              load
	// lastHolder leads from the hash of an id, through holders, to the fetched blocks that have it.
	lastHolder map[uint32]int32
	holders    []holder
	// faulty has the blocks whose ids are not known.
	faulty []*arrival
	// isRead says that a read has used the view, so that this server's own blocks are worth keeping.
	isRead  bool
	decoder codec.Decoder
}

// holder is a block's place in listed, and the holder before it, plus 1.
type holder struct{ place, earlier int32 }

func newInboxView(inbox format.Inbox) *inboxView {
	return &inboxView{
		key: inbox.Key(), owner: inbox.Owner, named: map[string]*arrival{}, lastHolder: map[uint32]int32{},
	}
}

// listing is a request for the names of an inbox's new cells.
type listing struct {
	view *inboxView
	get  kv.Get
	// lastPage is the last that it asks for.
	lastPage int
}

func (v *inboxView) wholeListing() listing {
	return listing{v, kv.Get{Key: v.key, Columns: kv.Columns{KeysOnly: true}}, format.LastPage}
}

// nextListing asks for the pages from the last one seen, up to one that should still be empty.
func (v *inboxView) nextListing() listing {
	const mostPages = 4
	written, _ := v.pen.state()
	v.mu.Lock()
	first := v.page
	v.mu.Unlock()
	l, last := v.wholeListing(), max(first, written)+1
	if first > 0 && last-first < mostPages && last < format.LastPage {
		l.lastPage, l.get.Prefixes = last, [][]byte{guardName()}
		for page := first; page <= last; page++ {
			l.get.Prefixes = append(l.get.Prefixes, format.PagePrefixes(page)...)
		}
	}
	return l
}

// takeListing brings a view up to the time of a listing, which takes another call if that did not reach the end.
func (r recent) takeListing(ctx context.Context, l listing, row kv.Row) error {
	_, cells, err := splitGuard(row)
	if err != nil || l.view.add(cells) < l.lastPage || l.get.Prefixes == nil {
		return err
	}
	l = l.view.wholeListing()
	rows, err := r.table.Get(ctx, l.get)
	if err != nil {
		return err
	}
	return r.takeListing(ctx, l, rows[0])
}

// add takes the cells of a listing, and returns the last page that has any.
func (v *inboxView) add(cells []kv.Cell) (page int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, cell := range cells {
		page = max(page, v.list(cell.Qualifier).Page)
	}
	v.page = max(v.page, page)
	return page
}

// addWritten takes cells that this server has put. Unlike a listing, they do not say that earlier pages are known.
func (v *inboxView) addWritten(cells []kv.Cell) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, cell := range cells {
		if a := v.list(cell.Qualifier); v.isRead && a.Value == nil {
			v.fill(a, cell.Value)
		}
	}
}

func (v *inboxView) list(name []byte) *arrival {
	a := v.named[string(name)]
	if a == nil {
		a = new(arrivalOf(kv.Cell{Qualifier: bytes.Clone(name)}))
		a.place = len(v.listed)
		v.named[string(name)], v.listed, v.unfetched = a, append(v.listed, a), append(v.unfetched, a)
		v.held.add(a.Arrival)
	}
	return a
}

// listInboxes returns the head and fresh views of some of its inboxes: in one call, if the head has not changed.
func (r recent) listInboxes(
	ctx context.Context, choose func(format.Head) []*inboxView,
) (_ format.Head, views []*inboxView, _ error) {
	var listings []listing
	head, rows, err := r.getByHead(ctx, func(head format.Head) (gets []kv.Get) {
		views = choose(head)
		listings, gets = listingsOf(views, nil)
		return gets
	})
	for i := 0; err == nil && i < len(listings); i++ {
		err = r.takeListing(ctx, listings[i], rows[i])
	}
	return head, views, err
}

// listingsOf appends the requests for some views' new cells.
func listingsOf(views []*inboxView, gets []kv.Get) (listings []listing, _ []kv.Get) {
	for _, view := range views {
		l := view.nextListing()
		listings, gets = append(listings, l), append(gets, l.get)
	}
	return listings, gets
}

func (r recent) unfoldedViews(head format.Head) (views []*inboxView) {
	for _, inbox := range unfolded(head) {
		views = append(views, r.viewOf(inbox))
	}
	return views
}

func (v *inboxView) load() load {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.held
}

// fetchInto gives a view the values of the wanted cells that it has listed.
func (r recent) fetchInto(ctx context.Context, v *inboxView, wanted func(*arrival) bool) error {
	var missing []arrival
	v.mu.Lock()
	v.isRead, v.unfetched = true, slices.DeleteFunc(v.unfetched, func(a *arrival) bool { return a.Value != nil })
	for _, a := range v.unfetched {
		if wanted(a) {
			missing = append(missing, *a)
		}
	}
	v.mu.Unlock()
	return r.fetchArrivals(ctx, v.key, missing, func(fetched []arrival) error {
		v.mu.Lock()
		defer v.mu.Unlock()
		for _, cell := range fetched {
			if a := v.named[string(cell.Qualifier)]; a.Value == nil {
				v.fill(a, append([]byte{}, cell.Value...)) // Without a copy it would keep the whole reply in memory.
			}
		}
		return nil
	})
}

func (v *inboxView) fill(a *arrival, block []byte) {
	if a.Value = block; a.fault == nil {
		a.fault = v.decoder.EachID(block, func(id []byte) {
			hash := format.IDHash(id)
			v.holders = append(v.holders, holder{int32(a.place), v.lastHolder[hash]})
			v.lastHolder[hash] = int32(len(v.holders))
		})
	}
	if a.fault != nil {
		v.faulty = append(v.faulty, a)
	}
}

// fetched returns those of the cells between two places that have their values.
func (v *inboxView) fetched(from, to int) []*arrival {
	v.mu.Lock()
	defer v.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(v.listed[from:to]), func(a *arrival) bool { return a.Value == nil })
}

// holding returns the fetched cells that can hold some ids; all for nil.
func (v *inboxView) holding(ids []string) (cells []*arrival) {
	if ids == nil {
		return v.fetched(0, v.load().cells)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, id := range ids {
		for at := v.lastHolder[format.IDHash([]byte(id))]; at > 0; at = v.holders[at-1].earlier {
			cells = append(cells, v.listed[v.holders[at-1].place])
		}
	}
	cells = append(cells, v.faulty...)
	slices.SortFunc(cells, func(a, b *arrival) int { return a.place - b.place })
	return slices.Compact(cells)
}

// fetchArrivals fetches listed cells, as many at a time as fit in memory together.
func (r recent) fetchArrivals(ctx context.Context, key []byte, listed []arrival, visit func([]arrival) error) error {
	for len(listed) > 0 {
		var names [][]byte
		for points := 0; len(names) < len(listed) && points < piecePoints; {
			next := listed[len(names)]
			names, points = append(names, next.Qualifier), points+next.Points
		}
		listed = listed[len(names):]
		fetched, err := r.getArrivals(ctx, kv.Get{Key: key, Columns: kv.Columns{Names: append(names, guardName())}})
		if err != nil {
			return err
		}
		if err := visit(fetched); err != nil {
			return err
		}
	}
	return nil
}

func (r recent) getArrivals(ctx context.Context, get kv.Get) (all []arrival, _ error) {
	rows, err := r.table.Get(ctx, get)
	if err != nil {
		return nil, err
	}
	_, cells, err := splitGuard(rows[0])
	for _, cell := range cells {
		all = append(all, arrivalOf(cell))
	}
	return all, err
}
