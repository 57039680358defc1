package history_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAFormThatIsNotReadIsRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		`[{"ClientId":0,"Input":{"op":1},"Call":5,"Output":2,"Return":9}]`:   "porcupine's Operations",
		`{"process":0,"type":"ok","f":"read","call":5,"return":9}`:           "porcupine's Operations",
		`{:client 0 :input [:get] :call 5 :output 2 :return 9}`:              "porcupine's Operations",
		`[{"ClientId":0,"Kind":false,"Value":{"op":1},"Id":0}]`:              "porcupine's Events",
		`{"ClientId":1,"Input":{"Type":"range","LeaseGrant":null},"Call":1}`: "etcd's robustness tests",
		"{\n  \"Request\": {\"Key\": \"/\"},\n  \"Responses\": []\n}":        "etcd's robustness tests",
		`{"client":1,"op":"put","start_ns":5,"end_ns":9}`:                    "start and end in one record",
		"{:perf {:latency-graph {:valid? true}},\n :valid? true}":            "results.edn",
		`{:valid? false, :op {:process 1, :type :invoke}}`:                   "results.edn",
		`{"id":1,"src":"c1","dest":"n1","body":{"type":"init"}}`:             "Maelstrom's messages",
		`Received {"dest":"n1","body":{"type":"echo"},"src":"c1"}`:           "Maelstrom's messages",
		`{"history": [{"process":0,"type":"invoke"}]}`:                       "a map around a list",
		`{"schema": "thesis.result/1"}`:                                      "that thesis wrote",
		"JEPSEN\x00\x00\x00\x01":                                             "test.jepsen",
		"\xc0\xed\xca\xf7\xcd\xdename":                                       "test.fressian",
		"PK\x03\x04\x14\x00":                                                 "archive",
		gzipped(t, "store/"+strings.Repeat("\x00", 251)+"ustar\x00"):         "archive",
		"{\x00\"\x00p\x00":                                                       "no byte order mark",
		"<html><head><style>":                                                    "timeline.html",
		"version https://git-lfs.github.com/spec/v1\n":                           "git lfs pull",
		"index,process,type\n0,0,invoke\n":                                       "CSV",
		`{"type":"invoke","f":"read","call":1,"return":2}`:                       `an operation needs a "process"`,
		lines + `{"ClientId":0,"Input":{"op":1},"Call":5,"Output":2,"Return":9}`: "line 6: an operation needs",
	} {
		_, err := read(text)
		assert.ErrorContains(t, err, want, "%q", text)
	}
}
