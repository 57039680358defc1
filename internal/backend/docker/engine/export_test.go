package engine

import "time"

// SetTimeout shortens the deadline once connected, which a slow host may take longer to be.
func (e *Engine) SetTimeout(d time.Duration) { e.timeout = d }

// User is how labels name this user.
func User() string { return me().user }
