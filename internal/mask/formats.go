package mask

import (
	"errors"
	"regexp"
	"strings"
)

// ErrNoFormat is for a file of which nothing is known to be harmless.
var ErrNoFormat = errors.New("its name is that of neither a dotenv file nor JSON")

var dotenvName = regexp.MustCompile(`^\.?env($|[._ -])|^\.envrc($|\.)|\.env($|\.)|^\.dev\.vars($|\.)|^\.flaskenv$`)

// IsDotenv reports whether a file of this name is read as a dotenv file.
func IsDotenv(name string) bool {
	return dotenvName.MatchString(strings.ToLower(name)) && !isJSON(name)
}

func isJSON(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".json") || strings.HasSuffix(name, ".jsonc")
}

// Of returns the mask of a file. The name alone tells the format: a key, taken for dotenv, could show as a name.
// beside returns the text of a file in the same folder that may be read, or nil.
func Of(name string, data []byte, beside func(name string) []byte) ([]byte, error) {
	switch {
	case isJSON(name):
		return JSON(data)
	case IsDotenv(name):
		var templates [][]byte
		for _, template := range Templates(name) {
			templates = append(templates, beside(template))
		}
		return Dotenv(data, templates)
	}
	return nil, ErrNoFormat
}
