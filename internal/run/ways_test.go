package run

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/system"
	"github.com/thesis/thesis/pkg/schema"
)

// configure reads a project whose one driver is given, for the embedded backend.
func configure(t *testing.T, service, driver string) (*Test, error) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"compose.yaml": "services: {db: {image: db, " + service + "}}",
		"thesis.yaml": "version: 1\nworkload: {type: commands, drivers: [{" + driver + "}]}\n" +
			"profiles: {default: {faults: []}}",
		"odd.sh": "#!/nonexistent/shell\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o755))
	}
	return Configure(t.Context(), Request{Dir: dir, Profile: "default", Backend: "embedded"})
}

func TestTheWayOfAServiceAndOfACommand(t *testing.T) {
	const (
		program, lacking = "x-thesis: {program: sh}", "x-thesis: {program: thesis-absent}"
		host, image      = system.AsProgram, system.FromImage
	)
	for _, c := range []struct {
		service, driver string
		want            [2]system.Way
	}{
		{program, "run: [sh], image: i", [2]system.Way{host, host}},
		{program, "run: [k6], image: i", [2]system.Way{host, image}},
		{program, "run: [/nonexistent/python3], image: i", [2]system.Way{host, image}},
		{program, "run: [./odd.sh], image: i", [2]system.Way{host, image}},
		{lacking, "run: [sh], image: i", [2]system.Way{image, host}},
		{"", "run: [sh], image: i", [2]system.Way{image, image}},
		{"", "run: [sh]", [2]system.Way{image, host}},
	} {
		test, err := configure(t, c.service, c.driver)
		require.NoError(t, err, c)
		for i, way := range c.want {
			assert.Equal(t, way, test.Services[i].Way, c)
			assert.Equal(t, way == image, test.System.Services[i].Program == "", c)
		}
	}
	_, err := configure(t, "x-thesis: {program: ./bin/db}", "run: [sh]")
	assert.ErrorContains(t, err, "db cannot run the program ./bin/db")
	_, err = configure(t, "x-thesis: {program: ./odd.sh, requires: thesis-absent}", "run: [sh]")
	assert.ErrorContains(t, err, "db requires thesis-absent, which this host lacks")
}

func TestARefusalNamesEveryCure(t *testing.T) {
	test := &Test{
		Services:   []Service{{Name: "a", lacking: "redis-server"}, {Name: "b"}},
		passedOver: []unusable{{backend: "other", why: schema.ConfigInvalid.Reason("a key").Try("remove it")}},
	}
	unpulled := schema.ImageUnavailable.Reason("no image").Try("log in")
	assert.Equal(t, "no image | log in; or install redis-server on this host, to run in place of the image",
		shown(test.withOtherCures(unpulled.At("a"))))
	assert.Equal(t, "no image | log in", shown(test.withOtherCures(unpulled.At("b"))))
	assert.Equal(t,
		"no engine; and the other backend cannot be used: a key | start it; or, for the other backend: remove it",
		shown(test.withOtherCures(schema.EngineUnreachable.Reason("no engine").Try("start it"))))
}
