package redis

import (
	"context"
	"fmt"
	"net"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/thesis/thesis/internal/client"
)

// link is a connection to one server. The library is given that one socket
// and can get no other, so it has no way to send a command again.
type link struct {
	dial                    func(context.Context, string) (net.Conn, error)
	address, user, password string

	socket *client.Watched
	pool   *redis.Client
	conn   *redis.Conn
}

// use connects if need be, and drops the connection after any error, since the
// library gives a connection up even after some that the server sent.
func (l *link) use(ctx context.Context, ask func(*redis.Conn) error) (err error) {
	fresh := l.socket == nil
	if fresh {
		if err := l.connect(ctx); err != nil {
			return fmt.Errorf("%w: %w", client.ErrNotSent, err)
		}
	}
	socket := l.socket
	stop := context.AfterFunc(ctx, func() { _ = socket.Close() })
	if fresh {
		// The library logs in with its first command.
		if err := l.conn.Ping(ctx).Err(); err != nil {
			stop()
			l.close()
			return fmt.Errorf("%w: %w", client.ErrNotSent, client.Cause(err))
		}
	}
	if err = ask(l.conn); !stop() || err != nil {
		l.close()
	}
	return err
}

func (l *link) connect(ctx context.Context) error {
	conn, err := l.dial(ctx, l.address)
	if err != nil {
		return err
	}
	socket := &client.Watched{Conn: conn}
	unused := make(chan net.Conn, 1)
	unused <- socket
	close(unused)
	l.socket, l.pool = socket, redis.NewClient(&redis.Options{
		Addr: l.address, Username: l.user, Password: l.password, AuthEmptyPassword: true, Protocol: 2, DisableIdentity: true,
		PoolSize: 1, MaxRetries: -1, DialerRetries: 1, ReadTimeout: -1, WriteTimeout: -1,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		Dialer: func(context.Context, string, string) (net.Conn, error) {
			if socket, ok := <-unused; ok {
				return socket, nil
			}
			return nil, net.ErrClosed
		},
	})
	l.conn = l.pool.Conn()
	return nil
}

func (l *link) close() {
	if l.socket != nil {
		_, _, _ = l.socket.Close(), l.conn.Close(), l.pool.Close()
		l.socket = nil
	}
}
