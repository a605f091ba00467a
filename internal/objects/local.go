package objects

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

type localBackend struct{}

func (localBackend) open(_ context.Context, at location) (io.ReadCloser, error) {
	return os.Open(at.path)
}

func (localBackend) create(_ context.Context, at location) (Writer, error) {
	if err := os.MkdirAll(filepath.Dir(at.path), 0o777); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(at.unfinished(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	return &localWriter{file: file, target: at.path}, nil
}

type localWriter struct {
	file   *os.File
	target string
}

func (w *localWriter) Write(p []byte) (int, error) { return w.file.Write(p) }

func (w *localWriter) Commit() error {
	if err := errors.Join(w.file.Sync(), w.file.Close()); err != nil {
		return err
	}
	return renameDurably(w.file.Name(), w.target)
}

func (w *localWriter) Abort() {
	w.file.Close()
	os.Remove(w.file.Name())
}

func renameDurably(from, to string) error {
	if err := os.Rename(from, to); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer folder.Close()
	return folder.Sync()
}

func (localBackend) stat(_ context.Context, at location) (Info, error) {
	info, err := os.Stat(at.path)
	if err != nil {
		return Info{}, err
	}
	return fileInfo(at, info)
}

func fileInfo(at location, info fs.FileInfo) (Info, error) {
	if info.IsDir() {
		return Info{}, fs.ErrNotExist
	}
	return Info{URI: at.String(), Size: info.Size(), Modified: info.ModTime()}, nil
}

func (b localBackend) list(ctx context.Context, folder location, visit func(Info) bool) error {
	// The trailing slash makes the walk enter a folder that is a link. It follows no link to a folder below.
	return filepath.WalkDir(folder.path+"/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), unfinishedPrefix) {
			return unlessAbsent(err)
		}
		info, err := b.stat(ctx, folder.withPath(path))
		if err != nil {
			return unlessAbsent(err)
		}
		if !visit(info) {
			return fs.SkipAll
		}
		return ctx.Err()
	})
}

func (localBackend) move(_ context.Context, from, to location) error {
	if err := os.MkdirAll(filepath.Dir(to.path), 0o777); err != nil {
		return err
	}
	return renameDurably(from.path, to.path)
}

func (localBackend) remove(_ context.Context, at location) error {
	if err := os.Remove(at.path); !errors.Is(err, syscall.ENOTEMPTY) {
		return err
	}
	return nil
}

func (localBackend) removeAll(_ context.Context, folder location) error {
	return os.RemoveAll(folder.path)
}
