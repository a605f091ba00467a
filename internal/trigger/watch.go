package trigger

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/odograph/odograph/internal/trigger/task"
)

// watchEvery is also how long a file must stay the same to count as written.
const watchEvery = 300 * time.Millisecond

// watcher polls a folder, which works on network file systems too, where no events come.
type watcher struct {
	service *Service
	folder  string
	// seen is the folder at the last look, and reported what the store has been told.
	seen, reported map[string]fileStamp
}

type fileStamp struct{ size, modified int64 }

// Watch reports the files below a folder, those already there included, until ctx ends. The path is absolute.
func (s *Service) Watch(ctx context.Context, folder string) {
	w := &watcher{service: s, folder: folder, reported: map[string]fileStamp{}}
	s.repeat(ctx, "watch", watchEvery, nil, w.look)
}

func (w *watcher) look(ctx context.Context) error {
	present, walkErr := w.walk()
	var arrivals []Arrival
	for _, path := range slices.Sorted(maps.Keys(present)) {
		if stamp := present[path]; stamp == w.seen[path] && stamp != w.reported[path] {
			arrivals = append(arrivals, Arrival{URI: path})
		}
	}
	for path := range w.reported {
		if _, still := present[path]; !still && walkErr == nil {
			arrivals = append(arrivals, Arrival{URI: path, Removed: true, seen: w.service.now()})
		}
	}
	w.seen = present
	for chunk := range slices.Chunk(arrivals, 1000) {
		if _, err := w.service.arrive(ctx, chunk); err != nil {
			return err
		}
		for _, a := range chunk {
			if w.reported[a.URI] = present[a.URI]; a.Removed {
				delete(w.reported, a.URI)
			}
		}
	}
	return walkErr
}

// walk returns what it could read, and the first error. Hidden names are what rsync and others write to before a rename.
func (w *watcher) walk() (map[string]fileStamp, error) {
	present := map[string]fileStamp{}
	var first error
	// The trailing separator makes the walk enter a folder that is a symbolic link.
	top := w.folder + string(filepath.Separator)
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != top && strings.HasPrefix(entry.Name(), ".") {
			if entry.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if err == nil && !entry.IsDir() {
			var info fs.FileInfo
			if info, err = os.Stat(path); err == nil && info.Mode().IsRegular() {
				if uri, unfit := task.CleanURI(path); unfit == nil {
					present[uri] = fileStamp{info.Size(), info.ModTime().UnixNano()}
				}
			}
		}
		if first == nil && (path == top || !errors.Is(err, fs.ErrNotExist)) {
			first = err
		}
		return nil
	})
	return present, first
}
