// Package claim finds a claim in a token's payload by the name that an operator wrote.
package claim

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Get returns the claim with a name. The name itself may hold dots, as a URL does. Otherwise they lead into an object.
func Get(claims []byte, name string) gjson.Result {
	whole := gjson.Escape(name)
	if value := gjson.GetBytes(claims, whole); value.Exists() {
		return value
	}
	return gjson.GetBytes(claims, strings.ReplaceAll(whole, `\.`, "."))
}
