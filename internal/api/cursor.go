package api

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"

	"github.com/odograph/odograph/internal/fault"
)

const cursorCheckBytes = 6

// Cursor reads the cursor parameter into position, and says whether there was one. scope is what
// the position is only good for, such as the query and the dataset's generation; the tenant is added.
// A cursor holds no secret and no server state, so any server accepts it.
func (c *Call) Cursor(position any, scope ...any) (bool, error) {
	text := c.Param("cursor")
	if text == "" {
		return false, nil
	}
	raw, err := base64.RawURLEncoding.DecodeString(text)
	if err != nil || len(raw) < cursorCheckBytes ||
		!bytes.Equal(raw[:cursorCheckBytes], c.cursorCheck(raw[cursorCheckBytes:], scope)) ||
		json.Unmarshal(raw[cursorCheckBytes:], position) != nil {
		return false, fault.New(fault.Invalid, "cursor: is damaged, or belongs to another query or to a dataset that has been dropped")
	}
	return true, nil
}

// NextCursor returns the cursor that Cursor reads back as position, which must marshal as JSON.
func (c *Call) NextCursor(position any, scope ...any) string {
	payload, err := json.Marshal(position)
	if err != nil {
		panic(err)
	}
	return base64.RawURLEncoding.EncodeToString(append(c.cursorCheck(payload, scope), payload...))
}

func (c *Call) cursorCheck(payload []byte, scope []any) []byte {
	sum := sha256.Sum256(fmt.Appendln(bytes.Clone(payload), c.Tenant.Namespace, scope))
	return sum[:cursorCheckBytes:cursorCheckBytes]
}
