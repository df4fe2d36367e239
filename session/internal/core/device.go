package core

import (
	"slices"
	"time"

	"github.com/unirealtime/unirealtime/events"
)

const maxKnownDevices = 1000

// A KnownDevice is one that was added by a link or revoked, or that is attached under an id of its own.
type KnownDevice struct {
	ID       string    `json:"id"`
	Name     string    `json:"name,omitempty"`
	PairedAt time.Time `json:"paired_at,omitzero"`
	Online   bool      `json:"online"`
	// RevokedAt voids the device's tokens that were issued until then.
	RevokedAt time.Time `json:"revoked_at,omitzero"`
}

// Pair adds a device. Each id can be added once, which is what makes a link single-use.
func (st *Step) Pair(id, name string) error {
	if st.known.Get(id) != nil {
		return events.Errorf(events.CodeConflict, "this link has been used: make a new one")
	}
	return st.know(&KnownDevice{ID: id, Name: name, PairedAt: st.now})
}

// RevokeDevice voids the tokens that a device holds.
func (st *Step) RevokeDevice(id string) error {
	return st.know(&KnownDevice{ID: id, RevokedAt: st.now})
}

func (st *Step) know(d *KnownDevice) error {
	if st.known.Get(d.ID) == nil && st.known.Len() >= maxKnownDevices {
		return events.Errorf(events.CodeOverLimit, "the user has had %d devices, which is the limit", maxKnownDevices)
	}
	st.known.Put(d.ID, d)
	return nil
}

// A Credential is what a token says of the device that it binds.
type Credential struct {
	Device   string
	IssuedAt time.Time
	Paired   bool // it came from a link, so it holds only while its device is on record
}

// Admits refuses a credential that has been revoked.
func (s *State) Admits(c Credential) error {
	d := s.known.Get(c.Device)
	if c.Paired && (d == nil || d.PairedAt.IsZero()) || d != nil && !d.RevokedAt.IsZero() && !c.IssuedAt.After(d.RevokedAt) {
		return events.Errorf(events.CodeUnauthorized, "this device has been signed out: add it again")
	}
	return nil
}

// KnownDevices lists the devices that were added by a link, and then the others that are attached under their own id.
func (s *State) KnownDevices() []KnownDevice {
	list := []KnownDevice{}
	for _, d := range s.known.All() {
		if !d.PairedAt.IsZero() {
			list = append(list, *d)
		}
	}
	for _, d := range s.Devices {
		if i := slices.IndexFunc(list, func(known KnownDevice) bool { return known.ID == d.Device }); i >= 0 {
			list[i].Online = true
		} else if d.Named {
			list = append(list, KnownDevice{ID: d.Device, Online: true})
		}
	}
	return list
}
