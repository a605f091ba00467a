package format

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/odograph/odograph/internal/epoch"
)

// The rows of recent points are at the end of the track table, past every id.
const (
	// EraShards is how many rows an era has, and ShardGroups how many groups of ids each holds.
	// A group's byte is never that of the guard.
	EraShards, ShardGroups = 16, 255
	// Groups is how many groups the ids fall into.
	Groups = EraShards * ShardGroups
)

// GuardState is how the guard of an inbox or of an era's row begins. A row without a guard has been deleted.
type GuardState string

const (
	// Open is the state of a new row, and its whole guard.
	Open GuardState = "open"
	// Sealed is that of an inbox that takes no more writes.
	Sealed GuardState = "sealed"
	// Claimed is that of an era's row while some of its points are on their way to their ids' rows.
	Claimed GuardState = "claimed"
	// Copied is that of an era's row whose points have all arrived there.
	Copied GuardState = "copied"
)

// Has says whether a guard is in the state.
func (s GuardState) Has(guard []byte) bool { return bytes.HasPrefix(guard, []byte(s)) }

// NewGuard returns a guard for an era's row that was never used before.
func (s GuardState) NewGuard() []byte { return appendRandom([]byte(s)) }

// LastPage is the page of an inbox that is never turned.
const LastPage = 255

// InboxGuard returns the guard of an open inbox whose pages before one take no more cells.
func InboxGuard(page int) []byte {
	if page == 0 {
		return []byte(Open)
	}
	return append([]byte(Open), byte(page))
}

// PageOf is the inverse of InboxGuard. It gives 0 for any other guard.
func PageOf(guard []byte) int {
	if !Open.Has(guard) || len(guard) == len(Open) {
		return 0
	}
	return int(guard[len(Open)])
}

// Head is the document that lists a dataset's rows of recent points, oldest first.
type Head struct {
	// Revision rises with every change.
	Revision int64 `json:"revision"`
	// Removals rises whenever points have been taken out of the dataset.
	Removals int64 `json:"removals,omitempty"`
	// Inboxes are numbered from 1 without a gap. Writes go to the last.
	Inboxes []Inbox `json:"inboxes,omitempty"`
	Eras    []Era   `json:"eras,omitempty"`
	// Damaged holds the times of all blocks that have been set aside.
	Damaged epoch.Interval `json:"damaged,omitzero"`
}

// Inbox is a row that takes each write as a cell.
type Inbox struct {
	Number int64  `json:"number"`
	Name   string `json:"name"`
	Opened int64  `json:"opened"`
	// Owner, if set, names the only server that may write to it.
	Owner string `json:"owner,omitempty"`
	// Folded is when all its points were known to be in an era; zero before that.
	Folded int64 `json:"folded,omitempty"`
}

// Era is the rows that hold some minutes' arrivals by groups of ids.
type Era struct {
	Name   string   `json:"name"`
	Opened int64    `json:"opened"`
	State  EraState `json:"state"`
	// Span holds the times of its points, and Points counts them.
	Span   epoch.Interval `json:"span"`
	Points int            `json:"points"`
}

// EraState is how far an era's points have come.
type EraState string

// The states, in order. The points of a moved era are all in their ids' rows.
const (
	EraOpen   EraState = "open"
	EraClosed EraState = "closed"
	EraMoved  EraState = "moved"
)

// NewRecentName returns a name for an inbox or an era that was never used before, and sorts by time.
func NewRecentName(millis int64) string { return fmt.Sprintf("%012x%s", millis, rand.Text()[:10]) }

// HeadKey returns the key of the Head.
func HeadKey() []byte { return append(TrackKeysEnd(), 'h') }

// DamagedKey returns the key of the row where recent blocks that cannot be decoded are set aside.
func DamagedKey() []byte { return append(TrackKeysEnd(), 'd') }

// RecodeKey returns the key of the document that says how far old blocks have been brought to the stored codec.
func RecodeKey() []byte { return append(TrackKeysEnd(), 'c') }

// Key returns the key of the inbox's row.
func (i Inbox) Key() []byte { return append(append(TrackKeysEnd(), 'i'), i.Name...) }

// Key returns the key of one of the era's rows.
func (e Era) Key(shard int) []byte {
	return append(append(TrackKeysEnd(), 'r', byte(shard)), e.Name...)
}

// IDHash is what an id's group comes from.
func IDHash(id []byte) uint32 { return crc32.ChecksumIEEE(id) }

// Group is the ids that share blocks in an era.
type Group int

// GroupOf returns an id's group.
func GroupOf(id string) Group { return Group(IDHash([]byte(id)) % Groups) }

// GroupAt returns the group of a block in an era's row.
func GroupAt(key, qualifier []byte) Group { return Group(int(key[2])*ShardGroups + int(qualifier[0])) }

// Shard says which of an era's rows holds the group.
func (g Group) Shard() int { return int(g) / ShardGroups }

// Prefix starts the qualifiers of the group's blocks.
func (g Group) Prefix() []byte { return []byte{byte(g % ShardGroups)} }

// NewQualifier names a block of the group.
func (g Group) NewQualifier() []byte { return appendRandom(g.Prefix()) }

// Arrival is what the qualifier of a cell in an inbox says about its block.
type Arrival struct {
	// Notice marks a block that only says which ids had points written straight to their rows:
	// it has one point for each, at 0,0 and at the newest of those times.
	Notice bool
	Page   int
	Points int
	Span   epoch.Interval
}

const randomBytes, arrivalBytes = 12, 20 + randomBytes

// PagePrefixes start the qualifiers of the arrivals in a page of an inbox.
func PagePrefixes(page int) [][]byte { return [][]byte{{'n', byte(page)}, {'p', byte(page)}} }

// NewQualifier names an arrival.
func (a Arrival) NewQualifier() []byte {
	qualifier := append(make([]byte, 0, arrivalBytes), 'p', byte(a.Page))
	if a.Notice {
		qualifier[0] = 'n'
	}
	return appendRandom(appendSpan(binary.BigEndian.AppendUint16(qualifier, uint16(a.Points)), a.Span))
}

// ParseArrival reads the qualifier of an arrival.
func ParseArrival(qualifier []byte) (Arrival, error) {
	if len(qualifier) != arrivalBytes || qualifier[0] != 'p' && qualifier[0] != 'n' {
		return Arrival{}, fmt.Errorf("%q is not the qualifier of an arrival", qualifier)
	}
	return Arrival{
		Notice: qualifier[0] == 'n', Page: int(qualifier[1]), Points: int(binary.BigEndian.Uint16(qualifier[2:])),
		Span: spanAt(qualifier[4:]),
	}, nil
}

// Damage says which points a block that has been set aside may hold.
type Damage struct {
	Span  epoch.Interval
	Group Group
}

// AnyGroup is the group of a block from an inbox.
const AnyGroup Group = 0xFFFF

// Qualifier names the block, given the name that it had.
func (d Damage) Qualifier(former []byte) []byte {
	return append(binary.BigEndian.AppendUint16(appendSpan(nil, d.Span), uint16(d.Group)), former...)
}

// ParseDamage reads such a name. One that is damaged itself stands for any point.
func ParseDamage(qualifier []byte) Damage {
	if len(qualifier) < 18 {
		return Damage{epoch.AllTime(), AnyGroup}
	}
	return Damage{spanAt(qualifier), Group(binary.BigEndian.Uint16(qualifier[16:]))}
}

func appendSpan(dst []byte, span epoch.Interval) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(span.From)), uint64(span.To))
}

func spanAt(data []byte) epoch.Interval {
	return epoch.Interval{From: int64(binary.BigEndian.Uint64(data)), To: int64(binary.BigEndian.Uint64(data[8:]))}
}

func appendRandom(qualifier []byte) []byte {
	var name [randomBytes]byte
	rand.Read(name[:])
	return append(qualifier, name[:]...)
}
