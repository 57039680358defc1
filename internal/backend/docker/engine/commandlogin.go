package engine

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/docker/docker-credential-helpers/credentials"

	"github.com/thesis/thesis/internal/image/remote"
)

// addLogins gives a Command the logins that thesis finds for some images. Each is in a variable, which a credential
// helper in dir prints, so that no file and no argument holds a secret. The command then reads none of its own files
// of logins, so it is left alone if those have them all.
func (c *call) addLogins(ctx context.Context, images []string, dir string, say func(string)) error {
	var logins []remote.Login
	for _, image := range images {
		if _, err := remote.Parse(image); err != nil {
			continue
		}
		if login, err := remote.LoginFor(ctx, image); err != nil {
			// A public image needs none.
			say(err.Error())
		} else if login.Found() {
			logins = append(logins, login)
		}
	}
	if !slices.ContainsFunc(logins, func(login remote.Login) bool { return !login.IsPodmans() }) {
		return nil
	}
	helpers := map[string]string{}
	for i, login := range logins {
		server, _, _ := strings.Cut(login.Repository, "/")
		if helpers[server] != "" {
			continue
		}
		helpers[server] = fmt.Sprint("thesis-", i)
		variable, stored := fmt.Sprint("THESIS_LOGIN_", i), credentials.Credentials{ServerURL: server}
		stored.Username, stored.Secret = login.AsHelperGives()
		answer, err := json.Marshal(stored)
		script := "#!/bin/sh\nprintf %s \"$" + variable + "\"\n"
		path := filepath.Join(dir, "docker-credential-"+helpers[server])
		if err := cmp.Or(err, os.WriteFile(path, []byte(script), 0o700)); err != nil {
			return err
		}
		c.env = append(c.env, variable+"="+string(answer))
	}
	settings, err := json.Marshal(map[string]any{"auths": struct{}{}, "credHelpers": helpers})
	file := filepath.Join(dir, "auth.json")
	c.env = append(c.env, "REGISTRY_AUTH_FILE="+file, "PATH="+dir+string(os.PathListSeparator)+os.Getenv("PATH"))
	return cmp.Or(err, os.WriteFile(file, settings, 0o600))
}
