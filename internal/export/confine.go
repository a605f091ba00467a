package export

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/odograph/odograph/internal/fault"
	"github.com/odograph/odograph/internal/objects"
)

// Within returns out, made clean, if it is a tenant's root or below it. A relative path counts from the root.
func Within(root, out string) (string, error) {
	if root == "" {
		return "", fault.New(fault.Forbidden, "out: this tenant has no export root; the operator assigns one")
	}
	if out != "" && !strings.Contains(out, "://") && !filepath.IsAbs(out) {
		out = objects.Join(root, out)
	}
	out, err := objects.Clean(out)
	if err != nil {
		return "", fault.New(fault.Invalid, "out: %w", err)
	}
	inside := holds(root, out)
	if inside && objects.SchemeOf(root) == objects.Local {
		realRoot, rootErr := followLinks(root)
		realOut, outErr := followLinks(out)
		inside = rootErr == nil && outErr == nil && holds(realRoot, realOut)
	}
	if !inside {
		return "", fault.New(fault.Forbidden, "out: %.200q is not under this tenant's export root, %s", out, root)
	}
	return out, nil
}

func holds(root, location string) bool {
	// S3 keeps ".." in a key, but Hadoop's client would follow it.
	rest, below := objects.Relative(root, location)
	return location == root || below && !slices.Contains(strings.Split(rest, "/"), "..")
}

// followLinks resolves the part of a path that exists. A link that leads nowhere is an error.
func followLinks(path string) (string, error) {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		return filepath.EvalSymlinks(path)
	}
	parent, err := followLinks(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}
