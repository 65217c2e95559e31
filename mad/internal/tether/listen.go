package tether

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"strings"
)

// listenOn returns a listener, and the addresses at which pilots should look for it.
func listenOn(ctx context.Context, listen string) (*net.TCPListener, []netip.AddrPort, error) {
	if _, _, err := net.SplitHostPort(listen); err != nil {
		listen = net.JoinHostPort(strings.Trim(listen, "[]"), "0")
	}
	config := net.ListenConfig{KeepAliveConfig: keepAlive, Control: limitResending}
	config.SetMultipathTCP(false) // it does not take limitResending's option
	l, err := config.Listen(ctx, "tcp", listen)
	if err != nil {
		return nil, nil, err
	}
	bound := l.Addr().(*net.TCPAddr).AddrPort()
	hosts := []netip.Addr{bound.Addr().Unmap()}
	if hosts[0].IsUnspecified() {
		own, err := net.InterfaceAddrs()
		if err != nil {
			return nil, nil, errors.Join(err, l.Close())
		}
		hosts = reachable(own)
	}
	addresses := make([]netip.AddrPort, len(hosts))
	for i, host := range hosts {
		addresses[i] = netip.AddrPortFrom(host, bound.Port())
	}
	return l.(*net.TCPListener), addresses, nil
}

// reachable picks the addresses that a pilot might reach. Those of the loopback come last,
// and serve only a pilot on this very node.
func reachable(own []net.Addr) []netip.Addr {
	var outer, loopback []netip.Addr
	for _, a := range own {
		prefix, _ := netip.ParsePrefix(a.String()) // its zero value is of neither kind
		switch host := prefix.Addr(); {
		case host.IsGlobalUnicast():
			outer = append(outer, host)
		case host.IsLoopback():
			loopback = append(loopback, host)
		}
	}
	return append(outer, loopback...)
}
