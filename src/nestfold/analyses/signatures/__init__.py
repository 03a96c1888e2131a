"""Which features did each outer split use, and how much?"""
