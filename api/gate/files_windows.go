package gate

import "math"

// fileLimit is out of reach: Windows does not count sockets against one.
func fileLimit() int64 { return math.MaxInt32 }
