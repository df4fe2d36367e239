shop:
  hold: an hour and a half
