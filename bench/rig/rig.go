// Package rig starts what a benchmark measures (servers as real processes, and HBase) on
// loopback, ends it afterwards, and prints results. It knows no scenario.
package rig

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Rig is one run's surroundings. It is not safe for concurrent use.
type Rig struct {
	// Data is the folder with the San Francisco files, or "" to use the simulated city.
	Data string
	// ExistingHBase is the URL of an HBase to use rather than start one.
	ExistingHBase string
	// Root is the project's folder, and Scratch one that is removed at the end, unless KeepScratch is set.
	Root, Scratch string
	KeepScratch   bool

	binary   string
	hbase    *HBase
	cleanups []func() error
	names    int
}

// Open finds the project and makes the scratch folder.
func (r *Rig) Open(ctx context.Context) error {
	module, err := exec.CommandContext(ctx, "go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("find the project: %w", err)
	}
	r.Root = filepath.Dir(strings.TrimSpace(string(module)))
	if r.Scratch, err = os.MkdirTemp("", "odograph-bench-"); err != nil {
		return err
	}
	r.Defer(func() error {
		if r.KeepScratch {
			Progress("the logs and stores are kept in %s", r.Scratch)
			return nil
		}
		return os.RemoveAll(r.Scratch)
	})
	return os.Chmod(r.Scratch, 0o755) // PostgreSQL may run as another user.
}

// Defer has Close call cleanup, before those deferred earlier.
func (r *Rig) Defer(cleanup func() error) { r.cleanups = append(r.cleanups, cleanup) }

// Close ends all that the rig started.
func (r *Rig) Close() error {
	var errs []error
	for _, cleanup := range slices.Backward(r.cleanups) {
		errs = append(errs, cleanup())
	}
	r.cleanups = nil
	return errors.Join(errs...)
}

// Name returns a name, good for a folder or a namespace, that no other run uses.
func (r *Rig) Name() string {
	r.names++
	return "bench" + strconv.FormatInt(time.Now().UnixMicro(), 36) + strconv.Itoa(r.names)
}

// EmbeddedStore returns a new folder for the embedded store.
func (r *Rig) EmbeddedStore() string { return filepath.Join(r.Scratch, r.Name()) }

// Binary builds odograph, once, and returns its path.
func (r *Rig) Binary(ctx context.Context) (string, error) {
	if r.binary == "" {
		path := filepath.Join(r.Scratch, "odograph")
		build := exec.CommandContext(ctx, "go", "build", "-o", path, "./cmd/odograph")
		build.Dir, build.Env = r.Root, append(os.Environ(), "CGO_ENABLED=0")
		if err := Run(build); err != nil {
			return "", err
		}
		r.binary = path
	}
	return r.binary, nil
}

// Run runs a command, and puts its output in the error if it fails.
func Run(command *exec.Cmd) error {
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}

// FolderBytes sums the sizes of the files below the folders that a pattern matches.
func FolderBytes(pattern string) (int64, error) {
	folders, err := filepath.Glob(pattern)
	var total int64
	for _, folder := range folders {
		err = errors.Join(err, filepath.WalkDir(folder, func(_ string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() {
				var info fs.FileInfo
				if info, err = entry.Info(); err == nil {
					total += info.Size()
				}
			}
			if errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		}))
	}
	return total, err
}

// Await calls check until it returns nil, and gives its last error if that takes too long.
func Await(ctx context.Context, patience time.Duration, check func() error) error {
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		if err := check(); err == nil || time.Now().After(deadline) || ctx.Err() != nil {
			return err
		}
	}
}
