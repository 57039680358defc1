// Package veth joins two network namespaces with a pair of virtual Ethernet devices.
package veth
