package hadoop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/odograph/odograph/internal/objects"
	"github.com/odograph/odograph/loaders"
	"github.com/odograph/odograph/schema"
)

const (
	historyAPI     = "/ws/v1/history/mapreduce/jobs"
	historyTimeout = 2 * time.Minute
	// jobsPerWrite keeps a request small even if every job has the longest name.
	jobsPerWrite = 200
)

// A history server's folder also holds each job's configuration, and checksums.
var jobFileName = regexp.MustCompile(`(?i)^[^.].*\.(jhist|json|ndjson|jsonl)(\.gz)?$`)

// JobReader reads jobs from files, folders and JobHistory servers.
type JobReader struct {
	Files *objects.Store
	// Stdin is what the source "-" reads.
	Stdin io.Reader
	// Span picks by their end the jobs that a server is asked for.
	Span  schema.Interval
	Write func(context.Context, []schema.HadoopJob) error
	// Refuse hears of each file or job that is left out.
	Refuse func(source string, err error)

	waiting []schema.HadoopJob
	counts  JobCounts
}

// JobCounts says what became of the sources.
type JobCounts struct {
	// Jobs counts the records that had a job's outcome, and not only its counters.
	Jobs    int `json:"jobs"`
	Refused int `json:"refused"`
}

// Read loads what it can. It ends early only if a source is not there or a write fails.
func (r *JobReader) Read(ctx context.Context, sources []string) (JobCounts, error) {
	for _, source := range sources {
		var err error
		switch {
		case source == "-" && r.Stdin != nil:
			_, err = r.take(ctx, "standard input", io.NopCloser(r.Stdin), nil)
		case strings.HasPrefix(source, "http://") || strings.HasPrefix(source, "https://"):
			err = r.readServer(ctx, source)
		default:
			err = r.readLocation(ctx, source)
		}
		if err != nil {
			return r.counts, err
		}
	}
	return r.counts, r.flush(ctx)
}

func (r *JobReader) readLocation(ctx context.Context, location string) error {
	names := []string{location}
	if _, err := r.Files.Stat(ctx, location); errors.Is(err, fs.ErrNotExist) {
		names = nil
		for info, err := range r.Files.List(ctx, location) {
			if err != nil {
				return err
			}
			if jobFileName.MatchString(path.Base(info.URI)) {
				names = append(names, info.URI)
			}
		}
	} else if err != nil {
		return err
	}
	if len(names) == 0 {
		return fmt.Errorf("%s is neither a file nor a folder with .jhist or .json files", location)
	}
	slices.Sort(names)
	for _, name := range names {
		content, err := r.Files.Open(ctx, name)
		if _, err := r.take(ctx, name, content, err); err != nil {
			return err
		}
	}
	return nil
}

// readServer lists the jobs, and then asks for each one's details and counters, which the list lacks.
func (r *JobReader) readServer(ctx context.Context, address string) error {
	base, err := url.Parse(address)
	if err != nil {
		return err
	}
	base.Path, _, _ = strings.Cut(base.Path, "/ws/v1/history")
	base = base.JoinPath(historyAPI)
	list, query := *base, base.Query()
	query.Set("finishedTimeBegin", strconv.FormatInt(r.Span.From, 10))
	query.Set("finishedTimeEnd", strconv.FormatInt(r.Span.To-1, 10))
	list.RawQuery = query.Encode()
	content, err := fetch(ctx, &list)
	if err != nil {
		return fmt.Errorf("%s: %w", list.Redacted(), err)
	}
	jobs, err := r.take(ctx, list.Redacted(), content, nil)
	listed := r.counts.Jobs
	for _, job := range jobs {
		id := url.PathEscape(job.ID)
		for _, detail := range []*url.URL{base.JoinPath(id), base.JoinPath(id, "counters")} {
			content, err := fetch(ctx, detail)
			if _, err := r.take(ctx, detail.Redacted(), content, err); err != nil {
				return err
			}
		}
	}
	r.counts.Jobs = listed
	return err
}

func fetch(ctx context.Context, address *url.URL) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := (&http.Client{Timeout: historyTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, errors.Join(fmt.Errorf("the JobHistory server answered %s", response.Status), response.Body.Close())
	}
	return response.Body, nil
}

// take reads what was opened, or refuses what could not be. It returns the good jobs.
func (r *JobReader) take(ctx context.Context, source string, content io.ReadCloser, err error) (good []schema.HadoopJob, _ error) {
	var jobs []schema.HadoopJob
	if err == nil {
		defer content.Close()
		jobs, err = loaders.ReadJobs(content)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		r.refuse(source, err)
	}
	for _, job := range jobs {
		if err := job.Check(); err != nil {
			r.refuse(source, fmt.Errorf("%.60s: %w", cmp.Or(job.ID, "a job"), err))
			continue
		}
		if good, r.waiting = append(good, job), append(r.waiting, job); job.State != "" {
			r.counts.Jobs++
		}
		if len(r.waiting) == jobsPerWrite {
			if err := r.flush(ctx); err != nil {
				return nil, err
			}
		}
	}
	return good, nil
}

func (r *JobReader) refuse(source string, err error) {
	r.counts.Refused++
	r.Refuse(source, err)
}

func (r *JobReader) flush(ctx context.Context) error {
	jobs := r.waiting
	if r.waiting = nil; len(jobs) == 0 {
		return nil
	}
	return r.Write(ctx, jobs)
}
