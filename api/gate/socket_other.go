//go:build !linux

package gate

import "net"

func newSocket(tcp *net.TCPConn) net.Conn { return tcp }
