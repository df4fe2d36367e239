package main

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"mime"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/unirealtime/unirealtime/events"
	"github.com/unirealtime/unirealtime/events/when"
)

type cardCommand struct {
	Message []string `arg:"" optional:"" help:"A text card's message."`
	Title   string   `help:"A text card's title."`
	Footer  string   `help:"A text card's footer."`
	Image   string   `placeholder:"FILE" help:"A text card's image."`

	HTML     string            `name:"html" help:"A Jinja template, or @FILE."`
	Template string            `placeholder:"NAME" help:"A template that the gateway has registered."`
	Values   string            `placeholder:"JSON" help:"The template's values, as an object or @FILE."`
	Value    map[string]string `placeholder:"NAME=TEXT" mapsep:"none" help:"One value, as text. Repeat it for more."`
	CSS      string            `name:"css" help:"An HTML card's style, or @FILE."`
	Script   string            `help:"An HTML card's script, or @FILE."`
	Fallback string            `help:"Text for devices that show no HTML."`

	ID       string        `help:"Pushing the same id again replaces the card."`
	Timeout  when.Duration `placeholder:"DURATION" help:"How long the card stays. The default is until it is dismissed."`
	Alarm    bool          `help:"Ring until the card is dismissed."`
	User     string        `default:"${user}" help:"Whose devices show it."`
	Everyone bool          `help:"Show it to the whole workspace."`
	Session  string        `help:"Show it only in this session."`
	Device   string        `help:"Show it only on this device."`
	Dismiss  string        `placeholder:"ID" help:"Remove a card."`
	adminFlags
}

func (c *cardCommand) Run() error {
	route := userRoute(c.User, "/cards")
	if c.Everyone {
		if c.User != localUser {
			return errors.New("give either --user or --everyone")
		}
		route = "/everyone/cards"
	}
	if empty := len(c.Message) == 0 && c.Title+c.Footer+c.Image+c.HTML+c.Template == ""; empty == (c.Dismiss == "") {
		return errors.New(`give either a card, as in: unirealtime card --title Laundry "The washer is done", or --dismiss ID`)
	}
	if c.Dismiss != "" {
		return c.remove(route, c.Dismiss)
	}
	card := events.Card{
		ID: c.ID, Timeout: c.Timeout, Alarm: c.Alarm, Session: c.Session, Device: c.Device,
		Title: c.Title, Message: strings.Join(c.Message, " "), Footer: c.Footer, Template: c.Template, Fallback: c.Fallback,
	}
	var errs [5]error
	card.HTML, errs[0] = readText(c.HTML)
	card.CSS, errs[1] = readText(c.CSS)
	card.Script, errs[2] = readText(c.Script)
	card.HTMLValues, errs[3] = c.values()
	card.Image, errs[4] = readImage(c.Image)
	for i, flag := range []string{"--html", "--css", "--script", "--values", "--image"} {
		if errs[i] != nil {
			return fmt.Errorf("%s: %w", flag, errs[i])
		}
	}
	return c.post(route, card)
}

// values lays each --value over --values.
func (c *cardCommand) values() (json.RawMessage, error) {
	given, err := readJSON(c.Values)
	if err != nil || len(c.Value) == 0 {
		return given, err
	}
	all := map[string]json.RawMessage{}
	if given != nil && (json.Unmarshal(given, &all) != nil || all == nil) {
		return nil, errors.New(`it must be an object, such as {"name": "Ann"}`)
	}
	for name, text := range c.Value {
		all[name], _ = events.JSON(text) // a string always encodes
	}
	return events.JSON(all)
}

// readText returns a flag's value, or the file that it names as @FILE. A value that itself begins with @ is written @@.
func readText(value string) (string, error) {
	path, isFile := strings.CutPrefix(value, "@")
	if !isFile || strings.HasPrefix(path, "@") {
		return path, nil
	}
	text, err := os.ReadFile(kong.ExpandPath(path))
	if err == nil && !utf8.Valid(text) {
		err = fmt.Errorf("%s is not UTF-8: save it in that encoding", path)
	}
	return strings.TrimPrefix(string(text), "\ufeff"), err
}

func readJSON(value string) (json.RawMessage, error) {
	text, err := readText(value)
	if err != nil || value == "" {
		return nil, err
	}
	return json.RawMessage(text), events.CheckJSON([]byte(text))
}

func readImage(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	kind := mime.TypeByExtension(filepath.Ext(path))
	if !strings.HasPrefix(kind, "image/") {
		return "", fmt.Errorf("%s is not named as an image is, such as .png, .jpg or .svg", path)
	}
	image, err := os.ReadFile(kong.ExpandPath(path))
	return "data:" + kind + ";base64," + base64.StdEncoding.EncodeToString(image), err
}
