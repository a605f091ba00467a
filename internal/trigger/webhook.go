package trigger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/odograph/odograph/internal/document"
	"github.com/odograph/odograph/internal/trigger/task"
)

const (
	webhookTimeout = 10 * time.Second
	// The waits double from firstWebhookWait, so the last try comes after about two hours.
	firstWebhookWait = 15 * time.Second
	webhookTries     = 10
)

// event is a webhook's body.
type event struct {
	// ID is the same in each try of one event.
	ID      string    `json:"id"`
	Event   string    `json:"event"`
	Time    time.Time `json:"time"`
	Tenant  string    `json:"tenant"`
	Task    string    `json:"task"`
	Date    string    `json:"date"`
	Run     string    `json:"run,omitempty"`
	Error   string    `json:"error,omitempty"`
	Missing []string  `json:"missing,omitempty"`
	// Text is what chat services show.
	Text string `json:"text"`
}

// notice is an event that its webhook has not yet acknowledged. It is stored with the change that it tells of.
type notice struct {
	Event   event     `json:"event"`
	Webhook string    `json:"webhook"`
	Tries   int       `json:"tries,omitempty"`
	NextTry time.Time `json:"next_try,omitzero"`
}

func (r *record) notify(policy task.Policy, e event) {
	if policy.Webhook == "" || !slices.Contains(policy.Notify, e.Event) || len(r.Notices) >= keptRuns {
		return
	}
	e.ID, e.Task, e.Date = newToken(), r.Name, r.Label
	e.Text = fmt.Sprintf("Task %s for %s has %s.", r.Name, r.Label, e.Event)
	if e.Event == task.Late {
		e.Text = fmt.Sprintf("Task %s for %s has missed its deadline. Inputs missing: %d.", r.Name, r.Label, len(e.Missing))
	}
	r.Notices = append(r.Notices, notice{Event: e, Webhook: policy.Webhook})
}

// sendNotice claims one try of the record's oldest notice, and makes it.
func (s *Service) sendNotice(ctx context.Context, key []byte) error {
	var claimed *notice
	_, err := update(ctx, s, s.tasks, key, func(r *record) error {
		if claimed = nil; len(r.Notices) == 0 || r.Notices[0].NextTry.After(s.now()) {
			return document.ErrUnchanged
		}
		claimed = &r.Notices[0]
		claimed.NextTry, claimed.Tries = s.now().Add(firstWebhookWait<<min(claimed.Tries, webhookTries)), claimed.Tries+1
		return nil
	})
	if err != nil || claimed == nil {
		return err
	}
	failure := post(ctx, claimed.Webhook, claimed.Event)
	if failure != nil {
		failure = fmt.Errorf("the webhook of task %s, try %d of %d: %w", claimed.Event.Task, claimed.Tries, webhookTries, failure)
	}
	if failure == nil || claimed.Tries >= webhookTries {
		_, err = update(ctx, s, s.tasks, key, func(r *record) error {
			r.Notices = slices.DeleteFunc(r.Notices, func(n notice) bool { return n.Event.ID == claimed.Event.ID })
			return nil
		})
	}
	return errors.Join(failure, err)
}

func post(ctx context.Context, webhook string, e event) error {
	body, err := json.Marshal(e)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Close = true
	// A redirect would turn the POST into a GET, whose 200 would pass for delivery.
	client := http.Client{Timeout: webhookTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	reply, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // The URL often holds a secret.
	} else if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return errors.New(reply.Status)
	}
	return nil
}
