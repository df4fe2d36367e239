//go:build !linux

package model

import "net"

type socket struct{ net.Conn }

func newSocket(conn net.Conn) (*socket, error) { return &socket{conn}, nil }

func (*socket) hush() {}
