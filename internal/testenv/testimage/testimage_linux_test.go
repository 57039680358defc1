package testimage_test

import (
	"archive/tar"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/require"

	"github.com/thesis/thesis/internal/testenv/testimage"
)

func TestASavedImageIsValidAndHasItsFilesOwnersAndSettings(t *testing.T) {
	base := testimage.Pack(t, testimage.Image{Contents: testimage.Contents{Programs: []string{"sh"}}})
	packed := testimage.Pack(t, testimage.Image{
		Base: base, Config: v1.Config{User: "999"},
		Contents: testimage.Contents{Files: map[string]testimage.File{"/var/data/": {UID: 999, Mode: 0o700}}},
	})
	image, err := tarball.ImageFromPath(testimage.Save(t, packed, "app:1"), nil)
	require.NoError(t, err)
	require.NoError(t, validate.Image(image))
	config, err := image.ConfigFile()
	require.NoError(t, err)
	require.Equal(t, "999", config.Config.User)
	owners := map[string]int{}
	files := tar.NewReader(mutate.Extract(image))
	for header, err := files.Next(); err == nil; header, err = files.Next() {
		owners[header.Name] = header.Uid
	}
	require.Subset(t, owners, map[string]int{"bin/sh": 0, "var": 0, "var/data": 999})
}
