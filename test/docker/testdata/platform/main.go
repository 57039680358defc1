// Command platform prints the processor that it was built for. It imports only the runtime, to be quick to build.
package main

import "runtime"

func main() { println(runtime.GOARCH) }
