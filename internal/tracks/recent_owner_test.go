package tracks_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/odograph/odograph/internal/epoch"
	"github.com/odograph/odograph/internal/kv"
	"github.com/odograph/odograph/internal/kv/kvtest"
	"github.com/odograph/odograph/internal/tracks"
	"github.com/odograph/odograph/schema"
)

// follower is a feed on a server that has come to own the open inbox.
type follower struct {
	*fixture
	owner server
	// calls has the owner's calls to the store.
	calls     *kvtest.Faulty
	feed      *tracks.Feed
	all, told []schema.Point
}

func (f *fixture) newFollower() *follower {
	f.nextDay()
	o := &follower{fixture: f, calls: kvtest.NewFaulty(f.store)}
	o.owner = f.newServer(o.calls)
	f.drain()
	for range 200 {
		o.writeBy(o.owner.Service)
	}
	f.check(o.owner.packer.Step(f.ctx))
	f.pass(tracks.DefaultPackDelay)
	f.check(o.owner.packer.Fold(f.ctx))
	var err error
	o.feed, err = o.owner.NewFeed(f.ctx, f.ds)
	f.check(err)
	// On a busy machine the owner's trust in a write can end before the read.
	for try := 0; ; try++ {
		written := o.writeBy(o.owner.Service)
		o.calls.Reset()
		if o.expectTold("its own write", written); o.calls.Calls() == 0 {
			return o
		}
		if try == 100 {
			f.Fatal("the only writer keeps asking the store what has been written")
		}
	}
}

func (o *follower) writeBy(s *tracks.Service) schema.Point {
	o.Helper()
	points := o.tick(1, len(o.all))
	o.all = append(o.all, points...)
	o.check(s.Write(o.ctx, o.ds, schema.BatchOf(points...)))
	return points[0]
}

func (o *follower) catchUp() error {
	return o.feed.Read(o.ctx, nil, func(news tracks.News) { o.told = append(o.told, news.Points.Points()...) })
}

func (o *follower) expectTold(what string, want schema.Point) {
	o.Helper()
	if o.check(o.catchUp()); !slices.Contains(o.told, want) {
		o.Fatalf("the owner's feed misses %s", what)
	}
}

// expectRead checks that the owner reads by id all that has been written today.
func (o *follower) expectRead(when string) {
	o.Helper()
	got, err := o.owner.Whole(o.ctx, o.ds, tracks.Query{IDs: []string{"cab-0"}, Span: o.day}, 1000)
	if o.check(err); !slices.Equal(got.Points(), sorted(o.all)) {
		o.Fatalf("%s, the owner reads %d points of %d", when, got.Len(), len(o.all))
	}
}

func TestAnInboxsOwnerMissesNothingThatOthersDo(t *testing.T) {
	f := newFixture(t)

	o := f.newFollower()
	o.expectRead("alone")
	written := o.writeBy(f.tracks)
	o.expectRead("after another server's write")
	o.expectTold("another server's write", written)
	o.expectTold("its own next write", o.writeBy(o.owner.Service))
	o.expectTold("the other's next write", o.writeBy(f.tracks))

	// The other server stalls at each of its calls in turn, while the owner writes on.
	for call := 1; call <= 8; call++ {
		o = f.newFollower()
		otherCalls := kvtest.NewFaulty(f.store)
		otherCalls.BeforeCall(call, func() { o.expectTold("its own write", o.writeBy(o.owner.Service)) })
		o.expectTold("a stalled server's write", o.writeBy(f.newServer(otherCalls).Service))
	}

	o = f.newFollower()
	f.pass(time.Hour)
	f.expect("the mover learns the head", o.all)
	f.check(f.packer.Step(f.ctx))
	moved := func(row kv.Row) bool { return bytes.Equal(row.Key, f.ds.Layout.TrackKey("cab-0", f.day.From)) }
	if !slices.ContainsFunc(f.pointRows(), moved) {
		t.Fatal("the era was not moved")
	}
	o.writeBy(o.owner.Service)
	o.expectRead("after another server's move")

	o = f.newFollower()
	_, err := f.tracks.Erase(f.ctx, f.ds, "cab-0", epoch.AllTime())
	f.check(err)
	if err := o.catchUp(); !errors.Is(err, tracks.ErrFeedBroken) {
		t.Fatalf("after another server's erasure, the owner's feed gives %v", err)
	}
}

func TestAnOwnerThatComesBackDuringAnErasureLearnsOfIt(t *testing.T) {
	f := newFixture(t)
	var o *follower
	f.write(f.tick(1, 0))
	f.drain()
	eraser := kvtest.NewFaulty(f.store)
	eraser.FailWhen(func(call kvtest.Call) kvtest.Fault {
		if o == nil && call.Table == f.ds.TableName(f.ds.Tables().Geo) {
			o = f.newFollower()
		}
		return kvtest.None
	})
	_, err := f.newServer(eraser).Erase(f.ctx, f.ds, "cab-0", f.day)
	f.check(err)
	if err := o.catchUp(); !errors.Is(err, tracks.ErrFeedBroken) {
		t.Fatalf("the owner's feed gives %v", err)
	}
}
