package gateway

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxListed bounds a command's lists before they are decoded, since an item of three bytes becomes hundreds.
const maxListed = 10_000

// lists are the fields of commands that are decoded as slices. Any other array stays as JSON.
var lists = []string{"content", "citations", "tools", "events"}

// listed counts the items in the lists of a command or block, and stops soon after maxListed.
// It matches keys as encoding/json does: in any case, and each time that they are repeated.
func listed(object gjson.Result) (n int) {
	object.ForEach(func(key, value gjson.Result) bool {
		is := func(name string) bool { return strings.EqualFold(key.Str, name) }
		if is("source") {
			n += listed(value)
		} else if slices.ContainsFunc(lists, is) {
			value.ForEach(func(_, item gjson.Result) bool {
				n += 1 + listed(item)
				return n <= maxListed
			})
		}
		return n <= maxListed
	})
	return n
}
