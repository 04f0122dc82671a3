INSERT INTO gallery.product VALUES (1, 'Lamp', 'lamp.svg', 1), (2, 'Desk', 'desk.svg', 1);
