package when

import (
	"fmt"
	"io/fs"
	"sync"
	"time"
)

var zones sync.Map // of IANA names to *time.Location

// Zone returns the time zone with an IANA name, such as "Europe/Oslo". The
// empty name is the machine's zone. Zones are read once and kept.
func Zone(name string) (*time.Location, error) {
	if name == "" {
		return time.Local, nil
	}
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || !fs.ValidPath(name) {
		return nil, fmt.Errorf("%.64q is not a time zone: use an IANA name such as Europe/Oslo", name)
	}
	zones.Store(name, zone)
	return zone, nil
}
