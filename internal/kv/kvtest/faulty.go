package kvtest

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/odograph/odograph/internal/kv"
)

// ErrInjected is the error of every fault. It is a kv.ErrUnavailable.
var ErrInjected = fmt.Errorf("%w: injected fault", kv.ErrUnavailable)

// Fault is what goes wrong with one call.
type Fault int

const (
	// None lets the call through.
	None Fault = iota
	// Before fails the call without applying it.
	Before
	// After applies the call and then fails it. A scan yields all its rows first.
	After
	// Torn applies every second row of a write, starting with the last, and then fails it.
	// A scan yields one row first.
	Torn
	// Resent applies a write twice without an error, so a CompareAndSet reports false for what it applied.
	Resent
)

// Failures returns the faults that end in an error, for a test to try in turn.
func Failures() []Fault { return []Fault{Before, After, Torn} }

func (f Fault) String() string { return [...]string{"none", "before", "after", "torn", "resent"}[f] }

// Call describes a call on a table.
type Call struct {
	// Number counts from 1 since the last Reset.
	Number int
	// Method is "Put", "Delete", "CompareAndSet", "Get" or "Scan".
	Method string
	Table  kv.TableName
}

// Faulty wraps a store, counts the calls on its tables and makes chosen ones go wrong.
// Calls on the store itself, such as CreateTable, pass through, but see SetDown.
type Faulty struct {
	kv.Store

	mu         sync.Mutex
	calls      int
	faults     map[int]Fault
	hooks      map[int]func()
	rule       func(Call) Fault
	down       bool
	tombstones map[cellName]bool // nil unless HideLaterPuts was called
}

type cellName struct {
	table          kv.TableName
	key, qualifier string
}

// NewFaulty wraps a store, with no faults yet.
func NewFaulty(store kv.Store) *Faulty {
	return &Faulty{Store: store, faults: map[int]Fault{}, hooks: map[int]func(){}}
}

func (f *Faulty) locked(work func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	work()
}

// Calls returns the number of calls since the last Reset.
func (f *Faulty) Calls() (calls int) {
	f.locked(func() { calls = f.calls })
	return calls
}

// Reset counts from zero again, and forgets faults, hooks and an outage, but not tombstones.
func (f *Faulty) Reset() {
	f.locked(func() {
		f.calls, f.rule, f.down = 0, nil, false
		clear(f.faults)
		clear(f.hooks)
	})
}

// FailCall gives a fault to the call of that number.
func (f *Faulty) FailCall(number int, fault Fault) { f.locked(func() { f.faults[number] = fault }) }

// FailWhen asks rule about every call that FailCall does not name. Calls may ask concurrently.
func (f *Faulty) FailWhen(rule func(Call) Fault) { f.locked(func() { f.rule = rule }) }

// BeforeCall runs hook just before the call of that number. The hook may use the store, and its calls count.
func (f *Faulty) BeforeCall(number int, hook func()) { f.locked(func() { f.hooks[number] = hook }) }

// SetDown begins or ends an outage, in which Ping, CreateTable and every call on a table fail.
func (f *Faulty) SetDown(down bool) { f.locked(func() { f.down = down }) }

// HideLaterPuts imitates HBase at its worst: from now on, a cell that was deleted cannot be written again.
func (f *Faulty) HideLaterPuts() { f.locked(func() { f.tombstones = map[cellName]bool{} }) }

func (f *Faulty) outage() (err error) {
	f.locked(func() {
		if f.down {
			err = ErrInjected
		}
	})
	return err
}

// Ping implements kv.Store.
func (f *Faulty) Ping(ctx context.Context) error {
	if err := f.outage(); err != nil {
		return err
	}
	return f.Store.Ping(ctx)
}

// CreateTable implements kv.Store.
func (f *Faulty) CreateTable(ctx context.Context, spec kv.TableSpec) error {
	if err := f.outage(); err != nil {
		return err
	}
	return f.Store.CreateTable(ctx, spec)
}

// DropTable implements kv.Store. The table's tombstones go with it.
func (f *Faulty) DropTable(ctx context.Context, name kv.TableName) error {
	f.dropTombstones(func(cell cellName, _ bool) bool { return cell.table == name })
	return f.Store.DropTable(ctx, name)
}

// DropNamespace implements kv.Store.
func (f *Faulty) DropNamespace(ctx context.Context, namespace string) error {
	f.dropTombstones(func(cell cellName, _ bool) bool { return cell.table.Namespace == namespace })
	return f.Store.DropNamespace(ctx, namespace)
}

func (f *Faulty) dropTombstones(drop func(cellName, bool) bool) {
	f.locked(func() { maps.DeleteFunc(f.tombstones, drop) })
}

// Table implements kv.Store.
func (f *Faulty) Table(name kv.TableName) kv.Table { return faultyTable{f, name, f.Store.Table(name)} }

type faultyTable struct {
	store *Faulty
	name  kv.TableName
	inner kv.Table
}

func (t faultyTable) begin(method string) Fault {
	f := t.store
	f.mu.Lock()
	f.calls++
	call := Call{Number: f.calls, Method: method, Table: t.name}
	fault, hook, rule := f.faults[f.calls], f.hooks[f.calls], f.rule
	f.mu.Unlock()

	if hook != nil {
		hook()
	}
	switch {
	case f.outage() != nil:
		return Before
	case fault == None && rule != nil:
		return rule(call)
	}
	return fault
}

func inject[T any](fault Fault, items []T, apply func([]T) error) error {
	switch fault {
	case None:
		return apply(items)
	case Before:
		return ErrInjected
	case Torn:
		var some []T
		for i := len(items) - 1; i >= 0; i -= 2 {
			some = append(some, items[i])
		}
		items = some
	}
	if err := apply(items); err != nil {
		return err
	}
	if fault == Resent {
		return apply(items)
	}
	return ErrInjected
}

// visible returns the row without the cells that a tombstone hides.
func (t faultyTable) visible(row kv.Row) kv.Row {
	t.store.locked(func() {
		row.Cells = slices.DeleteFunc(slices.Clone(row.Cells), func(cell kv.Cell) bool {
			return t.store.tombstones[cellName{t.name, string(row.Key), string(cell.Qualifier)}]
		})
	})
	return row
}

func (t faultyTable) Put(ctx context.Context, rows ...kv.Row) error {
	return inject(t.begin("Put"), rows, func(rows []kv.Row) error {
		rows = slices.Clone(rows)
		for i := range rows {
			rows[i] = t.visible(rows[i])
		}
		return t.inner.Put(ctx, rows...)
	})
}

func (t faultyTable) Delete(ctx context.Context, deletions ...kv.Deletion) error {
	return inject(t.begin("Delete"), deletions, func(deletions []kv.Deletion) error {
		t.store.locked(func() {
			if t.store.tombstones == nil {
				return
			}
			for _, deletion := range deletions {
				for _, qualifier := range deletion.Qualifiers {
					t.store.tombstones[cellName{t.name, string(deletion.Key), string(qualifier)}] = true
				}
			}
		})
		return t.inner.Delete(ctx, deletions...)
	})
}

func (t faultyTable) CompareAndSet(ctx context.Context, swaps ...kv.Swap) (applied []bool, err error) {
	err = inject(t.begin("CompareAndSet"), swaps, func(swaps []kv.Swap) (err error) {
		if err := kv.CheckSwaps(swaps); err != nil {
			return err
		}
		applied, err = t.swapVisible(ctx, swaps)
		return err
	})
	if err != nil {
		return nil, err
	}
	return applied, nil
}

// swapVisible only compares for a swap whose cells are all hidden.
func (t faultyTable) swapVisible(ctx context.Context, swaps []kv.Swap) ([]bool, error) {
	applied := make([]bool, len(swaps))
	var sent []kv.Swap
	var positions []int
	for i, swap := range swaps {
		if swap.Row = t.visible(swap.Row); len(swap.Cells) > 0 {
			sent, positions = append(sent, swap), append(positions, i)
			continue
		}
		rows, err := t.inner.Get(ctx, kv.Get{Key: swap.Key})
		if err != nil {
			return nil, err
		}
		applied[i] = slices.Equal(rows[0].Value(swap.Guard), swap.Expected)
	}
	results, err := t.inner.CompareAndSet(ctx, sent...)
	for i, result := range results {
		applied[positions[i]] = result
	}
	return applied, err
}

func (t faultyTable) Get(ctx context.Context, gets ...kv.Get) ([]kv.Row, error) {
	if fault := t.begin("Get"); fault != None && fault != Resent {
		return nil, ErrInjected
	}
	return t.inner.Get(ctx, gets...)
}

func (t faultyTable) Scan(ctx context.Context, scan kv.Scan) iter.Seq2[kv.Row, error] {
	return func(yield func(kv.Row, error) bool) {
		fault := t.begin("Scan")
		if fault != Before {
			for row, err := range t.inner.Scan(ctx, scan) {
				if !yield(row, err) || err != nil {
					return
				}
				if fault == Torn {
					break
				}
			}
		}
		if fault != None && fault != Resent {
			yield(kv.Row{}, ErrInjected)
		}
	}
}
