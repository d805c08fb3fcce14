package gitserver

import (
	"context"
	"net"
	"sync"
)

// listener remembers its connections, to count and to drop them.
type listener struct {
	net.Listener
	closing sync.Once

	mu    sync.Mutex
	open  []net.Conn
	total int
}

func listen(ctx context.Context) (*listener, error) {
	inner, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	return &listener{Listener: inner}, nil
}

func (l *listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err == nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.open, l.total = append(l.open, conn), l.total+1
	}
	return conn, err
}

func (l *listener) Close() (err error) {
	l.closing.Do(func() { err = l.Listener.Close() })
	return err
}

func (l *listener) accepted() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total
}

func (l *listener) drop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.open {
		_ = conn.Close()
	}
	l.open = nil
}
