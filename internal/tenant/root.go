package tenant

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

// Confine returns the one spelling of a destination, and refuses one that is not under a tenant's root.
// A relative one is taken from the root.
func Confine(root, out string) (string, error) {
	outside := fault.New(fault.Forbidden, "out: %.200q is not under the tenant's export root, %s", out, root)
	// S3 takes dots for a name, but Hadoop's client for it does not, and may decode them first.
	dots := strings.NewReplacer("%2e", ".", "%2f", "/", `\`, "/").Replace(strings.ToLower(out))
	if slices.Contains(strings.Split(dots, "/"), "..") {
		return "", outside
	}
	if !strings.Contains(out, "://") && !filepath.IsAbs(out) && out != "" {
		out = objects.Join(root, out)
	}
	out, err := objects.Clean(out)
	if err != nil {
		return "", fault.New(fault.Invalid, "out: %w", err)
	}
	if !within(root, out) {
		return "", outside
	}
	if objects.SchemeOf(out) == objects.Local {
		realRoot, rootErr := followLinks(root)
		realOut, outErr := followLinks(out)
		if err := errors.Join(rootErr, outErr); err != nil {
			return "", fault.New(fault.Invalid, "out: %w", err)
		}
		if !within(realRoot, realOut) {
			return "", outside
		}
	}
	return out, nil
}

func within(folder, location string) bool {
	_, below := objects.Relative(folder, location)
	return below || folder == location
}

// followLinks resolves as much of an absolute path as exists.
func followLinks(path string) (string, error) {
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
		return filepath.EvalSymlinks(path)
	}
	parent, err := followLinks(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}
